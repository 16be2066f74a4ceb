// Tables by their names, and by those of their indexes.
#pragma once

#include <set>

#include "engine/catalog/table.h"

namespace unplug::engine {

// A name may stand for null, as that of a dropped table does among a transaction's changes.
class TableMap {
 public:
  const Tables& tables() const { return tables_; }
  // Returns the entry of this name, or nothing.
  std::optional<TablePtr> Find(const std::string& name) const;
  // Adds the names of the tables that have an index of this name to `owners`.
  void FindOwners(const std::string& index, std::vector<std::string>& owners) const;

  void Put(const std::string& name, const TablePtr& table);
  // Puts each table of `changes`, and removes each name that is null there.
  void Apply(const Tables& changes);

 private:
  void Remove(const std::string& name);

  Tables tables_;
  std::set<std::pair<std::string, std::string>> indexes_;  // each with its table
};

}  // namespace unplug::engine
