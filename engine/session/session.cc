// A session's transactions, and its work on rows.
#include "engine/session/session.h"

#include <algorithm>

#include "engine/copy/copy_writer.h"

namespace unplug::engine {
namespace {

Error NoSuchTable(const std::string& name) {
  return {ErrorCode::kNoSuchTable, "relation \"{}\" does not exist", name};
}

}  // namespace

Session::Session(Database& database)
    : database_(database),
      number_(++database.sessions_),
      settings_{database.options_.copy_batch_rows},
      buffers_(database.pool_, database.options_.local_buffers),
      locks_(database.locks_),
      access_{buffers_, database.transactions_, txn_, database.options_.index_fanout},
      catalog_(database.catalog_, access_) {}

Session::~Session() {
  Rollback();
  catalog_.DropTemporaryTables();
}

void Session::Commit(Durability durability) {
  ENGINE_ASSERT(cursors_.empty());
  const bool wrote = txn_.id != kNoTxn;
  database_.transactions_.Commit(txn_, durability);
  catalog_.Publish();
  locks_.ReleaseAll();
  if (wrote && durability == Durability::kAsynchronous && database_.background_) {
    database_.background_->FlushSoon();
  }
}

void Session::Rollback() {
  database_.transactions_.Abort(txn_);
  catalog_.Discard();
  locks_.ReleaseAll();
}

void Session::Cancel() {
  buffers_.shared().cancelled() = true;
  locks_.Wake();
}

void Session::CheckNotCancelled() {
  if (buffers_.shared().cancelled()) throw Cancellation();
}

void Session::RequireWritable() {
  if (database_.standby() != nullptr || (txn_.snapshot != nullptr && txn_.snapshot->replayed)) {
    throw Error(
        ErrorCode::kReadOnly,
        "a standby is read-only; write to its primary, or promote it with SELECT pg_promote()");
  }
}

std::string Session::LockNameOf(const std::string& name, bool temporary) const {
  // Longer than any table's name.
  return temporary ? fmt::format("{:{}} of session {}", name, kMaxNameBytes, number_) : name;
}

void Session::Lock(const std::string& name, TableLockMode mode) {
  locks_.Acquire(name, mode, &buffers_.shared().cancelled());
  database_.directory_.halt().Check();
}

void Session::EnsureSnapshot() {
  if (txn_.snapshot != nullptr) return;
  Standby* standby = database_.standby();
  const LatchGuard step = standby != nullptr ? standby->fence().Enter() : LatchGuard();
  if (database_.transactions_.EnsureSnapshot(txn_).replayed) catalog_.Freeze();
}

TablePtr Session::FindTable(const std::string& name, TableLockMode mode) {
  Lock(LockNameOf(name, IsTemporary(name)), mode);
  const TablePtr table = txn_.snapshot == nullptr ? catalog_.Find(name) : nullptr;
  if (table && mode == TableLockMode::kShared) {
    for (const TablePtr& partition : PeekPartitions(*table)) Lock(partition->name, mode);
  }
  // After the waits, so that a first statement sees the work of whoever it waited for.
  EnsureSnapshot();
  return catalog_.Find(name);
}

TablePtr Session::OpenTable(const std::string& name, TableLockMode mode) {
  TablePtr table = FindTable(name, mode);
  if (!table) throw NoSuchTable(name);
  return table;
}

TablePtr Session::PeekTable(const std::string& name) {
  TablePtr table = catalog_.Find(name);
  if (!table) throw NoSuchTable(name);
  return table;
}

std::vector<TablePtr> Session::PeekTables() {
  return catalog_.FindAll([](const Table&) { return true; });
}

std::vector<std::string> Session::TableNames() {
  std::vector<std::string> names;
  for (const TablePtr& table : PeekTables()) names.push_back(table->name);
  return names;
}

std::vector<TablePtr> Session::PeekPartitions(const Table& table) {
  if (!table.is_partitioned()) return {};
  std::vector<TablePtr> partitions =
      catalog_.FindAll([&](const Table& other) { return other.parent == table.name; });
  std::ranges::sort(partitions, {}, &Table::lower_bound);
  return partitions;
}

std::vector<TablePtr> Session::OpenParts(const TablePtr& table, TableLockMode mode) {
  if (!table->is_partitioned()) return {table};
  // The parent's lock keeps partitions from coming and going, but not from being truncated.
  std::vector<TablePtr> partitions = PeekPartitions(*table);
  for (TablePtr& partition : partitions) {
    Lock(partition->name, mode);
    partition = catalog_.FindPermanent(partition->name);
    ENGINE_ASSERT(partition != nullptr);
  }
  return partitions;
}

TableWriter Session::Writer(const TablePtr& table, HeapInserter::Mode mode) {
  RequireWritable();
  return {access_, table, OpenParts(table), mode};
}

void Session::Insert(const TablePtr& table, const RowBatch& rows) {
  TableWriter writer = Writer(table);
  writer.Insert(rows);
  writer.Finish();
}

uint64_t Session::CopyFrom(const TablePtr& table, const CopyOptions& options, CopyInput& input,
                           const RowFilter& filter) {
  RequireWritable();
  if (options.freeze) {
    if (table->is_partitioned())
      throw Error(ErrorCode::kUnsupported, "COPY FREEZE cannot load a partitioned table");
    if (!catalog_.Made(*table)) {
      throw Error(
          ErrorCode::kWrongState,
          "COPY FREEZE needs a table that was created or truncated in the same transaction");
    }
    RefuseIfScanned(*table);
    access_.env().Hit(Probe::kCopyFreeze);
  }
  CopyReader reader(input, options, table->schema, access_.env().HasBug(Bug::kSignOnlyInteger));
  TableWriter writer =
      Writer(table, options.freeze ? HeapInserter::Mode::kBulkFrozen : HeapInserter::Mode::kBulk);
  return LoadRows(reader, filter, settings_.copy_batch_rows, writer);
}

uint64_t Session::CopyTo(const TablePtr& table, const CopyOptions& options, CopyOutput& output) {
  CopyWriter writer(output, options, table->schema);
  uint64_t rows = 0;
  for (Cursor cursor(*this, table); cursor.Next(); ++rows) writer.Write(cursor.row());
  writer.Finish();
  return rows;
}

void Session::VacuumRelation(const std::string& lock_name, Relation& relation,
                             const std::vector<Index>& indexes, const VacuumOptions& options) {
  std::vector<Btree> trees;
  trees.reserve(indexes.size());
  for (const Index& index : indexes) trees.push_back(access_.TreeOf(*index.relation));
  VacuumHeap(access_.HeapOf(relation), trees,
             {locks_, lock_name, database_.store_.truncation_latch()}, options);
}

bool Session::TryVacuum(const std::string& name, const VacuumOptions& options) {
  ENGINE_ASSERT(txn_.id == kNoTxn && txn_.snapshot == nullptr);
  RequireWritable();
  const std::string lock_name = LockNameOf(name, IsTemporary(name));
  Lock(lock_name, TableLockMode::kVacuum);
  const TablePtr table = catalog_.Find(name);
  if (table) VacuumRelation(lock_name, *table->relation, table->indexes, options);
  locks_.ReleaseAll();
  return table != nullptr;
}

void Session::Vacuum(const std::string& name, const VacuumOptions& options) {
  if (!TryVacuum(name, options)) throw NoSuchTable(name);
  const TablePtr table = catalog_.Find(name);
  for (const TablePtr& partition : table ? PeekPartitions(*table) : std::vector<TablePtr>())
    TryVacuum(partition->name, options);
}

void Session::VacuumAll(const VacuumOptions& options) {
  RequireWritable();
  for (const std::string& name : TableNames()) TryVacuum(name, options);
  Lock(kCatalogLockName, TableLockMode::kVacuum);
  VacuumRelation(kCatalogLockName, database_.catalog_.relation(), {}, options);
  locks_.ReleaseAll();
}

}  // namespace unplug::engine
