#include "engine/session/session.h"

#include <algorithm>

namespace unplug::engine {

Cursor::Cursor(Session& session, const TablePtr& table)
    : session_(session),
      table_(table),
      scan_(
          session.HeapOf(*table->relation), table->schema, session.txn_,
          session.database_.options_.set_hints ? HeapScan::Hints::kSet : HeapScan::Hints::kLeave) {
  session_.cursors_.push_back(this);
}

Cursor::~Cursor() { std::erase(session_.cursors_, this); }

bool Cursor::Delete() {
  return session_.HeapOf(*table_->relation).Delete(session_.txn_, scan_.row_id());
}

Session::Session(Database& database)
    : database_(database),
      client_(database.pool_),
      locks_(database.locks_),
      catalog_(database.catalog_, HeapOf(database.catalog_.relation()), txn_) {}

Session::~Session() { Rollback(); }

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

void Session::Lock(const std::string& name, TableLockMode mode) {
  locks_.Acquire(name, mode);
  database_.directory_.halt().Check();
}

TablePtr Session::FindTable(const std::string& name, TableLockMode mode) {
  Lock(name, mode);
  // After the wait, so that a first statement sees the work of whoever it waited for.
  database_.transactions_.EnsureSnapshot(txn_);
  return catalog_.Find(name);
}

TablePtr Session::OpenTable(const std::string& name, TableLockMode mode) {
  TablePtr table = FindTable(name, mode);
  if (!table) throw Error(ErrorCode::kNoSuchTable, "relation \"{}\" does not exist", name);
  return table;
}

void Session::RefuseIfScanned(const Table& table) const {
  if (std::ranges::any_of(cursors_,
                          [&](const Cursor* cursor) { return cursor->table_.get() == &table; })) {
    throw Error(ErrorCode::kInUse,
                "table \"{}\" has an open cursor in this session; close it first", table.name);
  }
}

TablePtr Session::OpenForRemoval(const std::string& name) {
  TablePtr table = OpenTable(name, TableLockMode::kExclusive);
  RefuseIfScanned(*table);
  Lock(kCatalogLockName, TableLockMode::kShared);
  return table;
}

void Session::CreateTable(const std::string& name, const Schema& schema) {
  Lock(name, TableLockMode::kExclusive);
  Lock(kCatalogLockName, TableLockMode::kShared);
  catalog_.Create(name, schema);
}

void Session::DropTable(const std::string& name) { catalog_.Drop(OpenForRemoval(name)); }

void Session::TruncateTable(const std::string& name) {
  // New files take the place of the old, which a rollback or a crash can then go back to.
  const TablePtr table = OpenForRemoval(name);
  catalog_.Drop(table);
  catalog_.Create(name, table->schema);
}

void Session::Insert(const TablePtr& table, const RowBatch& rows) {
  HeapInserter inserter(HeapOf(*table->relation), txn_, HeapInserter::Mode::kPlain);
  inserter.Insert(rows);
  inserter.Finish();
}

uint64_t Session::CopyFrom(const TablePtr& table, const CopyOptions& options, CopyInput& input,
                           const RowFilter& filter) {
  if (options.freeze) {
    if (!catalog_.Made(*table)) {
      throw Error(
          ErrorCode::kWrongState,
          "COPY FREEZE needs a table that was created or truncated in the same transaction");
    }
    RefuseIfScanned(*table);
    client_.env().Hit(Probe::kCopyFreeze);
  }
  CopyReader reader(input, options, table->schema, client_.env().HasBug(Bug::kSignOnlyInteger));
  HeapInserter inserter(
      HeapOf(*table->relation), txn_,
      options.freeze ? HeapInserter::Mode::kBulkFrozen : HeapInserter::Mode::kBulk);
  return LoadRows(reader, filter, database_.options_.copy_batch_rows, inserter);
}

uint64_t Session::CopyTo(const TablePtr& table, const CopyOptions& options, CopyOutput& output) {
  CopyWriter writer(output, options, table->schema);
  uint64_t rows = 0;
  for (Cursor cursor(*this, table); cursor.Next(); ++rows) writer.Write(cursor.row());
  writer.Finish();
  return rows;
}

bool Session::TryVacuum(const std::string& name, const VacuumOptions& options) {
  ENGINE_ASSERT(txn_.id == kNoTxn && !txn_.snapshot);
  Lock(name, TableLockMode::kVacuum);
  const TablePtr table = catalog_.Find(name);
  if (table) VacuumHeap(HeapOf(*table->relation), locks_, name, options);
  locks_.ReleaseAll();
  return table != nullptr;
}

void Session::Vacuum(const std::string& name, const VacuumOptions& options) {
  if (!TryVacuum(name, options))
    throw Error(ErrorCode::kNoSuchTable, "relation \"{}\" does not exist", name);
}

void Session::VacuumAll(const VacuumOptions& options) {
  for (const std::string& name : TableNames()) TryVacuum(name, options);
  Lock(kCatalogLockName, TableLockMode::kVacuum);
  VacuumHeap(HeapOf(database_.catalog_.relation()), locks_, kCatalogLockName, options);
  locks_.ReleaseAll();
}

}  // namespace unplug::engine
