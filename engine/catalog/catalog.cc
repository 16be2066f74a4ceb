#include "engine/catalog/catalog.h"

#include <algorithm>
#include <set>

#include "engine/heap/heap_inserter.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

std::vector<RelationPtr> RelationsOf(const Tables& tables) {
  std::vector<RelationPtr> relations;
  for (const auto& [name, table] : tables)
    std::ranges::copy(table->Relations(), std::back_inserter(relations));
  return relations;
}

}  // namespace

Catalog::Catalog(Env& env, RelationStore& store, uint32_t salt)
    : store_(store), relation_(store.Open({kCatalogNumber, salt})), latch_(env) {
  store.RequireFiles(relation_->id());
}

std::vector<RelationPtr> Catalog::Relations() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  return RelationsOf(tables_.read()->tables());
}

void Catalog::Load(BufferClient& client, Transactions& transactions) {
  auto tables = std::make_shared<TableMap>();
  tables->Apply(ReadTables({client, transactions, *relation_}, store_));
  const std::vector<RelationPtr> now = RelationsOf(tables->tables());
  const std::set<RelationPtr> kept(now.begin(), now.end());
  for (const RelationPtr& relation : Relations()) {
    if (!kept.contains(relation)) store_.Drop(relation);
  }
  const LatchGuard guard(latch_);
  tables_.write() = std::move(tables);
}

void Catalog::RefuseIfPartlyLost(BufferClient& client) {
  if (!store_.HasUnopenedPages()) return;
  ForkFile& file = relation_->main();
  BlockNumber block{0};
  for (; block < file.size(); ++block) {
    Pin pin = client.Read(file, block);
    pin.Lock(LatchMode::kShared);
    if (IsNewPage(pin.page())) break;
  }
  if (block < file.size() || block == BlockNumber{0})
    client.pool().directory().Refuse(
        file.Corruption(block, "is missing or zeroed, and there are files that no table owns"));
}

void Catalog::DropOrphans() {
  std::set<uint32_t> live = {kCatalogNumber};
  for (const RelationPtr& relation : Relations()) live.insert(relation->id().number);
  store_.DropOrphans(live);
}

void Catalog::ResetUnlogged(BufferClient& client) {
  for (const RelationPtr& relation : Relations()) {
    if (relation->persistence() == Persistence::kUnlogged) ResetRelation(client, *relation);
  }
}

TablePtr CatalogEditor::Find(const std::string& name) {
  const TablePtr table = FindTemporary(name);
  return table ? table : FindPermanent(name);
}

template <typename Read>
auto CatalogEditor::ReadCommitted(const Read& read) {
  if (frozen_) return read(*frozen_);
  const LatchGuard guard(catalog_.latch_, LatchMode::kShared);
  return read(*catalog_.tables_.read());
}

void CatalogEditor::Freeze() {
  const LatchGuard guard(catalog_.latch_);
  frozen_ = catalog_.tables_.read();
  catalog_.are_kept_.write() = true;
}

TablePtr CatalogEditor::FindTemporary(const std::string& name) const {
  return temporary_changes_.Find(name).value_or(temporary_.Find(name).value_or(nullptr));
}

TablePtr CatalogEditor::FindPermanent(const std::string& name) {
  if (const std::optional<TablePtr> changed = changes_.Find(name)) return *changed;
  return ReadCommitted([&](const TableMap& tables) { return tables.Find(name).value_or(nullptr); });
}

std::vector<TablePtr> CatalogEditor::FindAll(const std::function<bool(const Table&)>& wanted) {
  std::vector<TablePtr> found;
  const auto add = [&](const TableMap& changes, const TableMap& committed) {
    Tables chosen = changes.tables();
    for (const auto& [name, table] : committed.tables()) {
      if (wanted(*table)) chosen.emplace(name, table);
    }
    for (const auto& [name, table] : chosen) {
      if (table && wanted(*table)) found.push_back(table);
    }
  };
  add(temporary_changes_, temporary_);
  ReadCommitted([&](const TableMap& tables) { add(changes_, tables); });
  return found;
}

std::vector<TablePtr> CatalogEditor::FindOwnersOfIndex(const std::string& name, bool temporary) {
  std::vector<std::string> names;
  const auto add = [&](const TableMap& tables) { tables.FindOwners(name, names); };
  add(temporary ? temporary_changes_ : changes_);
  temporary ? add(temporary_) : ReadCommitted(add);
  std::vector<TablePtr> owners;
  for (const std::string& owner : std::set(names.begin(), names.end())) {
    // This transaction may have dropped the table, or the index.
    const TablePtr table = temporary ? FindTemporary(owner) : FindPermanent(owner);
    if (table && table->FindIndex(name) != nullptr) owners.push_back(table);
  }
  return owners;
}

bool CatalogEditor::Made(const Table& table) const {
  return std::ranges::count(made_, table.relation) > 0;
}

TableMap& CatalogEditor::ChangesLike(const Table& table) {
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
  TablePtr changed = std::make_shared<const Table>(std::move(table));
  ChangesLike(*changed).Put(changed->name, changed);
  return changed;
}

void CatalogEditor::Drop(const TablePtr& table) {
  access_.transactions.EnsureId(access_.txn);
  for (const RowId row : table->catalog_rows)
    access_.HeapOf(catalog_.relation()).Delete(access_.txn, row);
  std::ranges::copy(table->Relations(), std::back_inserter(dropped_));
  ChangesLike(*table).Put(table->name, nullptr);
}

void CatalogEditor::Publish() {
  temporary_.Apply(temporary_changes_.tables());
  if (!changes_.tables().empty()) {
    const LatchGuard guard(catalog_.latch_);
    std::shared_ptr<TableMap>& tables = catalog_.tables_.write();
    if (std::exchange(catalog_.are_kept_.write(), false))
      tables = std::make_shared<TableMap>(*tables);
    tables->Apply(changes_.tables());
  }
  Finish(dropped_);
}

void CatalogEditor::Discard() {
  // After a stop the commit may be on disk after all. The next start-up drops what is unused.
  if (access_.buffers.shared().pool().halt().stopped()) made_.clear();
  Finish(made_);
}

void CatalogEditor::DropTemporaryTables() {
  Finish(RelationsOf(std::exchange(temporary_, {}).tables()));
}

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
  changes_ = temporary_changes_ = {};
  made_.clear();
  dropped_.clear();
}

}  // namespace unplug::engine
