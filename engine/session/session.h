// One client of a Database.
#pragma once

#include <string>
#include <vector>

#include "engine/copy/copy.h"
#include "engine/session/cursor.h"
#include "engine/session/database.h"
#include "engine/vacuum/vacuum.h"

namespace unplug::engine {

// Used by one task at a time. A transaction begins with the first call and has snapshot isolation.
// After a call that throws, part of its work may be done, so the only way on is Rollback.
// Destroying a session rolls back, and drops its temporary tables.
class Session {
 public:
  struct Settings {
    uint32_t copy_batch_rows;
    bool use_indexes = true;
  };

  explicit Session(Database& database);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Commits the transaction. If this throws, the transaction is there wholly or not at all.
  void Commit(Durability durability = Durability::kSynchronous);
  void Rollback();

  // Cancels the statement under way. May be called from any task. Work that waits for a table or
  // reads a page then throws kCancelled, until Resume.
  void Cancel();
  void Resume() { buffers_.shared().cancelled() = false; }
  void CheckNotCancelled();

  // Both lock the name until the transaction ends. OpenTable throws kNoSuchTable.
  TablePtr FindTable(const std::string& name, TableLockMode mode = TableLockMode::kShared);
  TablePtr OpenTable(const std::string& name, TableLockMode mode = TableLockMode::kShared);
  // These take no lock and no snapshot, so the answer may be out of date at once. PeekTable throws
  // kNoSuchTable.
  TablePtr PeekTable(const std::string& name);
  std::vector<TablePtr> PeekTables();
  std::vector<std::string> TableNames();
  bool IsTemporary(const std::string& name) const {
    return catalog_.FindTemporary(name) != nullptr;
  }
  // Whether a table or an index has this name. Temporary tables and their indexes have names of
  // their own.
  bool IsNameTaken(const std::string& name, Persistence persistence);
  // Returns the table that has this index, and not from its parent. Null if there is none.
  TablePtr PeekOwnerOfIndex(const std::string& name);
  // Takes the transaction's snapshot now, if it has none.
  void EnsureSnapshot();

  // Creates a table. A partition needs only its name, its persistence, its parent and its bounds.
  TablePtr CreateTable(Table definition);
  void CreateTable(const std::string& name, const Schema& schema) { CreateTable({name, schema}); }
  // Creates a table with the rows of `source`, whose column types it has. It has no index and no
  // partitions. Returns the number of rows.
  uint64_t CloneTable(Table definition, const TablePtr& source);
  // These three reach a table's partitions too.
  void DropTable(const std::string& name);
  void TruncateTable(const std::string& name);
  void CreateIndex(const std::string& table, const Index& definition);
  // Drops an index. Throws kNoSuchObject if there is none.
  void DropIndex(const std::string& name);

  TableWriter Writer(const TablePtr& table, HeapInserter::Mode mode = HeapInserter::Mode::kPlain);
  void Insert(const TablePtr& table, const RowBatch& rows);
  // Both return the number of rows.
  uint64_t CopyFrom(const TablePtr& table, const CopyOptions& options, CopyInput& input,
                    const RowFilter& filter = {});
  uint64_t CopyTo(const TablePtr& table, const CopyOptions& options, CopyOutput& output);

  // These are not part of a transaction, and none may be open.
  void Vacuum(const std::string& name, const VacuumOptions& options = {});
  // Vacuums every table, and the catalog.
  void VacuumAll(const VacuumOptions& options = {});
  void Checkpoint() { database_.Checkpoint(); }

  // Throws kReadOnly on a standby.
  void RequireWritable();
  Database& database() { return database_; }
  DataDirectory& directory() { return database_.directory_; }
  SessionBuffers& buffers() { return buffers_; }
  Settings& settings() { return settings_; }

 private:
  friend class Cursor;

  std::string LockNameOf(const std::string& name, bool temporary) const;
  void Lock(const std::string& name, TableLockMode mode);
  std::vector<TablePtr> PeekPartitions(const Table& table);
  // Returns a partitioned table's partitions, locked and in the order of their bounds; or else the
  // table.
  std::vector<TablePtr> OpenParts(const TablePtr& table,
                                  TableLockMode mode = TableLockMode::kShared);
  // Returns the table and its partitions, locked for a change of the catalog.
  std::vector<TablePtr> OpenFamily(const std::string& name);
  // Does the same for a table that is locked exclusively.
  std::vector<TablePtr> OpenFamily(const TablePtr& head);
  // Locks a name for a new table or index, and throws kDuplicateTable if it is taken.
  void ClaimName(const std::string& name, Persistence persistence);
  void FitIntoParent(Table& partition);
  void RefuseIfScanned(const Table& table) const;
  // Vacuums the table, and returns false if there is no such table.
  bool TryVacuum(const std::string& name, const VacuumOptions& options);
  void VacuumRelation(const std::string& lock_name, Relation& relation,
                      const std::vector<Index>& indexes, const VacuumOptions& options);

  Database& database_;
  const uint64_t number_;
  Settings settings_;
  SessionBuffers buffers_;
  TableLocks::Owner locks_;
  Transaction txn_;
  const Access access_;
  CatalogEditor catalog_;
  std::vector<const Cursor*> cursors_;
};

}  // namespace unplug::engine
