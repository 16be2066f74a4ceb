// One client of a Database.
#pragma once

#include "engine/copy/copy.h"
#include "engine/heap/heap_inserter.h"
#include "engine/heap/heap_scan.h"
#include "engine/session/database.h"
#include "engine/vacuum/vacuum.h"

namespace unplug::engine {

class Session;

// A scan that keeps its table alive and its current page pinned. Must be destroyed before its
// transaction ends.
class Cursor {
 public:
  Cursor(Session& session, const TablePtr& table);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  bool Next() { return scan_.Next(); }
  const Row& row() const { return scan_.row(); }
  // Deletes the current row. False if this transaction has deleted it already.
  bool Delete();

 private:
  friend class Session;
  Session& session_;
  TablePtr table_;
  HeapScan scan_;
};

// Used by one task at a time. A transaction begins with the first call and has snapshot isolation.
// After a call that throws, part of its work may be done, so the only way on is Rollback.
// Destroying a session rolls back.
class Session {
 public:
  explicit Session(Database& database);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // If this throws, the transaction is there wholly or not at all.
  void Commit(Durability durability = Durability::kSynchronous);
  void Rollback();

  // Both lock the name until the transaction ends. OpenTable throws kNoSuchTable.
  TablePtr FindTable(const std::string& name, TableLockMode mode = TableLockMode::kShared);
  TablePtr OpenTable(const std::string& name, TableLockMode mode = TableLockMode::kShared);
  std::vector<std::string> TableNames() { return database_.catalog_.TableNames(); }

  void CreateTable(const std::string& name, const Schema& schema);
  void DropTable(const std::string& name);
  void TruncateTable(const std::string& name);

  void Insert(const TablePtr& table, const RowBatch& rows);
  // Both return the number of rows.
  uint64_t CopyFrom(const TablePtr& table, const CopyOptions& options, CopyInput& input,
                    const RowFilter& filter = {});
  uint64_t CopyTo(const TablePtr& table, const CopyOptions& options, CopyOutput& output);

  // These are not part of a transaction, and none may be open.
  void Vacuum(const std::string& name, const VacuumOptions& options = {});
  // Every table, and the catalog.
  void VacuumAll(const VacuumOptions& options = {});
  void Checkpoint() { database_.checkpointer_.Run(); }

  DataDirectory& directory() { return database_.directory_; }

 private:
  friend class Cursor;

  Heap HeapOf(Relation& relation) { return {client_, database_.transactions_, relation}; }
  void Lock(const std::string& name, TableLockMode mode);
  TablePtr OpenForRemoval(const std::string& name);
  void RefuseIfScanned(const Table& table) const;
  // False if there is no such table.
  bool TryVacuum(const std::string& name, const VacuumOptions& options);

  Database& database_;
  BufferClient client_;
  TableLocks::Owner locks_;
  Transaction txn_;
  CatalogEditor catalog_;
  std::vector<const Cursor*> cursors_;
};

}  // namespace unplug::engine
