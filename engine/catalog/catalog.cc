#include "engine/catalog/catalog.h"

#include <algorithm>
#include <set>

#include "engine/heap/heap_inserter.h"

namespace unplug::engine {
namespace {

std::vector<RelationPtr> RelationsOf(const Tables& tables) {
  std::vector<RelationPtr> relations;
  for (const auto& [name, table] : tables)
    std::ranges::copy(table->Relations(), std::back_inserter(relations));
  return relations;
}

void Apply(const Tables& changes, Tables& tables) {
  for (const auto& [name, table] : changes) {
    if (table) {
      tables[name] = table;
    } else {
      tables.erase(name);
    }
  }
}

TablePtr Lookup(const std::string& name, const Tables& changes, const Tables& tables) {
  if (const auto changed = changes.find(name); changed != changes.end()) return changed->second;
  const auto found = tables.find(name);
  return found == tables.end() ? nullptr : found->second;
}

}  // namespace

Catalog::Catalog(Env& env, RelationStore& store, uint32_t salt)
    : store_(store), relation_(store.Open({kCatalogNumber, salt})), latch_(env) {
  store.RequireFiles(relation_->id());
}

Catalog::Version Catalog::latest() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  return tables_.read();
}

void Catalog::Load(BufferClient& client, Transactions& transactions) {
  auto tables =
      std::make_shared<const Tables>(ReadTables({client, transactions, *relation_}, store_));
  const std::vector<RelationPtr> now = RelationsOf(*tables);
  const std::set<RelationPtr> kept(now.begin(), now.end());
  for (const RelationPtr& relation : RelationsOf(*latest())) {
    if (!kept.contains(relation)) store_.Drop(relation);
  }
  const LatchGuard guard(latch_);
  tables_.write() = std::move(tables);
}

void Catalog::DropOrphans() {
  std::set<uint32_t> live = {kCatalogNumber};
  for (const RelationPtr& relation : RelationsOf(*latest())) live.insert(relation->id().number);
  store_.DropOrphans(live);
}

void Catalog::ResetUnlogged(BufferClient& client) {
  for (const RelationPtr& relation : RelationsOf(*latest())) {
    if (relation->persistence() == Persistence::kUnlogged) ResetRelation(client, *relation);
  }
}

TablePtr CatalogEditor::Find(const std::string& name) {
  const TablePtr table = FindTemporary(name);
  return table ? table : FindPermanent(name);
}

TablePtr CatalogEditor::FindTemporary(const std::string& name) const {
  return Lookup(name, temporary_changes_, temporary_);
}

TablePtr CatalogEditor::FindPermanent(const std::string& name) {
  return Lookup(name, changes_, *(frozen_ ? frozen_ : catalog_.latest()));
}

std::vector<TablePtr> CatalogEditor::FindAll(const std::function<bool(const Table&)>& wanted) {
  std::vector<TablePtr> found;
  const auto add = [&](const Tables& changes, const Tables& tables) {
    Tables chosen;
    for (const auto& [name, table] : tables) {
      if (wanted(*table)) chosen.emplace(name, table);
    }
    Apply(changes, chosen);
    for (const auto& [name, table] : chosen) {
      if (wanted(*table)) found.push_back(table);
    }
  };
  add(temporary_changes_, temporary_);
  add(changes_, *(frozen_ ? frozen_ : catalog_.latest()));
  return found;
}

bool CatalogEditor::Made(const Table& table) const {
  return std::ranges::count(made_, table.relation) > 0;
}

Tables& CatalogEditor::ChangesLike(const Table& table) {
  return table.persistence == Persistence::kTemporary ? temporary_changes_ : changes_;
}

void CatalogEditor::EnsureRelation(RelationPtr& relation, Persistence persistence,
                                   RelationKind kind) {
  if (relation) return;
  relation = made_.emplace_back(catalog_.store_.Allocate(persistence));
  CreateRelation(access_, *relation, kind);
}

TablePtr CatalogEditor::Replace(const TablePtr& old, Table table) {
  if (old) Drop(old);
  EnsureRelation(table.relation, table.persistence, RelationKind::kHeap);
  for (Index& index : table.indexes)
    EnsureRelation(index.relation, table.persistence, RelationKind::kIndex);
  for (const RelationPtr& relation : table.Relations()) std::erase(dropped_, relation);
  table.catalog_rows.clear();
  if (table.persistence != Persistence::kTemporary) {
    HeapInserter inserter(access_.HeapOf(catalog_.relation()), access_.txn,
                          HeapInserter::Mode::kPlain);
    inserter.Insert(Describe(table), &table.catalog_rows);
    inserter.Finish();
  }
  TablePtr& changed = ChangesLike(table)[table.name];
  return changed = std::make_shared<const Table>(std::move(table));
}

void CatalogEditor::Drop(const TablePtr& table) {
  access_.transactions.EnsureId(access_.txn);
  for (const RowId row : table->catalog_rows)
    access_.HeapOf(catalog_.relation()).Delete(access_.txn, row);
  std::ranges::copy(table->Relations(), std::back_inserter(dropped_));
  ChangesLike(*table)[table->name] = nullptr;
}

void CatalogEditor::Publish() {
  Apply(temporary_changes_, temporary_);
  if (!changes_.empty()) {
    const LatchGuard guard(catalog_.latch_);
    auto tables = std::make_shared<Tables>(*catalog_.tables_.read());
    Apply(changes_, *tables);
    catalog_.tables_.write() = std::move(tables);
  }
  Finish(dropped_);
}

void CatalogEditor::Discard() {
  // After a stop the commit may be on disk after all. The next start-up drops what is unused.
  if (access_.buffers.shared().pool().halt().stopped()) made_.clear();
  Finish(made_);
}

void CatalogEditor::DropTemporaryTables() { Finish(RelationsOf(std::exchange(temporary_, {}))); }

void CatalogEditor::Finish(const std::vector<RelationPtr>& unwanted) {
  for (const RelationPtr& relation : unwanted) {
    // The checkpoint that removes its files cannot reach local buffers.
    if (relation->persistence() == Persistence::kTemporary)
      access_.buffers.For(*relation).pool().Discard(*relation);
    catalog_.store_.Drop(relation);
    // Its descriptors and its space wait for a checkpoint, which the log alone may never bring.
    const uint64_t pages = relation->main().logged() ? 0 : Raw(relation->main().size());
    access_.buffers.shared().pool().wal().CountDrop(pages * kPageBytes);
  }
  frozen_.reset();
  changes_.clear();
  temporary_changes_.clear();
  made_.clear();
  dropped_.clear();
}

}  // namespace unplug::engine
