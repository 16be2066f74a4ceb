// A session's changes to the catalog.
#include <algorithm>

#include "engine/session/session.h"
#include "engine/table/block_copy.h"
#include "engine/table/index_entries.h"

namespace unplug::engine {
namespace {

// The same table, to be given new and empty relations.
Table WithoutRelations(Table table) {
  table.relation = nullptr;
  for (Index& index : table.indexes) index.relation = nullptr;
  return table;
}

}  // namespace

void Session::RefuseIfScanned(const Table& table) const {
  if (std::ranges::any_of(cursors_, [&](const Cursor* cursor) { return cursor->Reads(table); })) {
    throw Error(ErrorCode::kInUse,
                "table \"{}\" has an open cursor in this session; close it first", table.name);
  }
}

std::vector<TablePtr> Session::OpenFamily(const std::string& name) {
  RequireWritable();
  return OpenFamily(OpenTable(name, TableLockMode::kExclusive));
}

std::vector<TablePtr> Session::OpenFamily(const TablePtr& head) {
  std::vector<TablePtr> family = {head};
  if (head->is_partitioned())
    std::ranges::copy(OpenParts(head, TableLockMode::kExclusive), std::back_inserter(family));
  for (const TablePtr& table : family) RefuseIfScanned(*table);
  Lock(kCatalogLockName, TableLockMode::kShared);
  return family;
}

TablePtr Session::PeekOwnerOfIndex(const std::string& name) {
  std::vector<TablePtr> owners = catalog_.FindOwnersOfIndex(name, /*temporary=*/true);
  if (owners.empty()) owners = catalog_.FindOwnersOfIndex(name, /*temporary=*/false);
  const auto owner = std::ranges::find_if(owners, [&](const TablePtr& table) {
    return std::ranges::count(owners, table->parent, &Table::name) == 0;
  });
  return owner == owners.end() ? nullptr : *owner;
}

bool Session::IsNameTaken(const std::string& name, Persistence persistence) {
  const bool temporary = persistence == Persistence::kTemporary;
  return (temporary ? catalog_.FindTemporary(name) : catalog_.FindPermanent(name)) != nullptr ||
         !catalog_.FindOwnersOfIndex(name, temporary).empty();
}

void Session::ClaimName(const std::string& name, Persistence persistence) {
  Lock(LockNameOf(name, persistence == Persistence::kTemporary), TableLockMode::kExclusive);
  if (IsNameTaken(name, persistence))
    throw Error(ErrorCode::kDuplicateTable, "relation \"{}\" already exists", name);
}

void Session::FitIntoParent(Table& partition) {
  const TablePtr parent = OpenTable(partition.parent, TableLockMode::kExclusive);
  if (!parent->is_partitioned())
    throw Error(ErrorCode::kBadDefinition, "\"{}\" is not partitioned", parent->name);
  if (partition.persistence == Persistence::kTemporary)
    throw Error(ErrorCode::kWrongKind, "a partition cannot be temporary");
  RefuseIfScanned(*parent);
  if (partition.lower_bound >= partition.upper_bound) {
    throw Error(ErrorCode::kBadDefinition, "the range of partition \"{}\" is empty",
                partition.name);
  }
  for (const TablePtr& other : PeekPartitions(*parent)) {
    if (other->lower_bound < partition.upper_bound && partition.lower_bound < other->upper_bound) {
      throw Error(ErrorCode::kBadDefinition, "partition \"{}\" would overlap partition \"{}\"",
                  partition.name, other->name);
    }
  }
  partition.schema = parent->schema;
  partition.partition_key = parent->partition_key;
  partition.indexes = WithoutRelations(*parent).indexes;
}

TablePtr Session::CreateTable(Table definition) {
  RequireWritable();
  ClaimName(definition.name, definition.persistence);
  if (definition.is_partitioned() && definition.persistence != Persistence::kLogged) {
    throw Error(ErrorCode::kUnsupported, "a partitioned table cannot be unlogged or temporary");
  }
  for (const Index& index : definition.indexes) {
    CheckDefinition(definition, index);
    ClaimName(index.name, definition.persistence);
    if (index.name == definition.name || definition.FindIndex(index.name) != &index) {
      throw Error(ErrorCode::kDuplicateTable, "relation \"{}\" already exists", index.name);
    }
  }
  if (!definition.parent.empty()) FitIntoParent(definition);
  CheckDefinition(definition.name, definition.schema);
  Lock(kCatalogLockName, TableLockMode::kShared);
  return catalog_.Replace(nullptr, std::move(definition));
}

uint64_t Session::CloneTable(Table definition, const TablePtr& source) {
  ENGINE_ASSERT(definition.indexes.empty() && !definition.partition_key);
  ENGINE_ASSERT(
      std::ranges::equal(definition.schema, source->schema, {}, &Column::type, &Column::type));
  const TablePtr clone = CreateTable(std::move(definition));
  if (!source->is_partitioned()) return CopyBlocks(access_, *source, *clone);
  TableWriter writer = Writer(clone, HeapInserter::Mode::kBulk);
  uint64_t rows = 0;
  for (Cursor cursor(*this, source); cursor.Next(); ++rows) {
    writer.Add(cursor.row());
    if (writer.is_full()) writer.Flush();
  }
  writer.Finish();
  return rows;
}

void Session::DropTable(const std::string& name) {
  // The parent first, as its readers take them.
  if (const TablePtr seen = catalog_.Find(name); seen && !seen->parent.empty())
    Lock(seen->parent, TableLockMode::kExclusive);
  const std::vector<TablePtr> family = OpenFamily(name);
  if (!family[0]->parent.empty()) Lock(family[0]->parent, TableLockMode::kExclusive);
  for (const TablePtr& table : family) catalog_.Drop(table);
}

void Session::TruncateTable(const std::string& name) {
  // New files take the place of the old, which a rollback or a crash can then go back to.
  for (const TablePtr& table : OpenFamily(name)) catalog_.Replace(table, WithoutRelations(*table));
}

void Session::CreateIndex(const std::string& table, const Index& definition) {
  const std::vector<TablePtr> family = OpenFamily(table);
  CheckDefinition(*family[0], definition);
  ClaimName(definition.name, family[0]->persistence);
  for (const TablePtr& old : family) {
    Table changed = *old;
    changed.indexes.push_back(definition);
    const TablePtr indexed = catalog_.Replace(old, std::move(changed));
    BuildIndex(access_, *indexed, indexed->indexes.back());
  }
}

void Session::DropIndex(const std::string& name) {
  RequireWritable();
  // Its table may be hidden by a temporary one, and may change while we wait for the lock.
  TablePtr owner;
  for (TablePtr seen = PeekOwnerOfIndex(name); seen != owner; seen = PeekOwnerOfIndex(name)) {
    owner = seen;
    if (!owner) break;
    Lock(LockNameOf(owner->name, owner->persistence == Persistence::kTemporary),
         TableLockMode::kExclusive);
  }
  if (!owner) throw Error(ErrorCode::kNoSuchObject, "index \"{}\" does not exist", name);
  EnsureSnapshot();
  if (owner->FindIndex(name)->kind == Index::Kind::kPrimaryKey) {
    throw Error(ErrorCode::kStillNeeded,
                "cannot drop index \"{}\", because it is the primary key of \"{}\"", name,
                owner->name);
  }
  for (const TablePtr& old : OpenFamily(owner)) {
    Table changed = *old;
    std::erase_if(changed.indexes, [&](const Index& index) { return index.name == name; });
    catalog_.Replace(old, std::move(changed));
  }
}

}  // namespace unplug::engine
