#include "engine/catalog/table_map.h"

namespace unplug::engine {

std::optional<TablePtr> TableMap::Find(const std::string& name) const {
  const auto found = tables_.find(name);
  return found == tables_.end() ? std::nullopt : std::optional(found->second);
}

void TableMap::FindOwners(const std::string& index, std::vector<std::string>& owners) const {
  for (auto entry = indexes_.lower_bound({index, ""});
       entry != indexes_.end() && entry->first == index; ++entry)
    owners.push_back(entry->second);
}

void TableMap::Remove(const std::string& name) {
  const auto old = tables_.extract(name);
  if (!old || !old.mapped()) return;
  for (const Index& index : old.mapped()->indexes) indexes_.erase({index.name, name});
}

void TableMap::Put(const std::string& name, const TablePtr& table) {
  Remove(name);
  tables_.emplace(name, table);
  if (!table) return;
  for (const Index& index : table->indexes) indexes_.emplace(index.name, name);
}

void TableMap::Apply(const Tables& changes) {
  for (const auto& [name, table] : changes) table ? Put(name, table) : Remove(name);
}

}  // namespace unplug::engine
