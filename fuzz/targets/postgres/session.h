// One client's transactions: sends its statements, and keeps the log of them.
#pragma once

#include "fuzz/targets/postgres/client_log.h"
#include "fuzz/targets/postgres/server.h"
#include "fuzz/workload/rows.h"

namespace unplug::fuzz::postgres {

// The name of each table, index and sequence, by the last two parts of its file's path.
using RelationNames = std::map<std::string, std::string>;
// Adds those of the connection's database, from this OID on.
void AddRelationNames(Connection& connection, uint32_t first_oid, RelationNames& names);
inline constexpr uint32_t kFirstUserObject = 16'384;

// What the clients of all lives of a run share.
struct RunMemory {
  RowMaker rows;
  std::map<std::string, std::vector<oracle::Change>> prepared;  // all that were ever sent
  uint32_t databases = 0;                                       // whose names are taken
  uint32_t tablespaces = 0;
  RelationNames relations;
};

// What the clients that run together share.
struct ClientContext {
  faults::Sequence now() const { return server.recorder().journal().next_sequence(); }

  Server& server;
  const Knobs& knobs;
  RunMemory& memory;
  ClientLog& log;
  Tally& tally;
  bool has_bloom = false;  // the extension
  // Of the transactions that create, drop or index a table, by its name.
  Counts definitions_begun;
  Counts definitions_ended;
  bool is_cluster_claimed = false;  // a client is at work on the tablespaces or databases
};

// Errors throw SqlError.
class Session {
 public:
  Session(ClientContext& context, std::string name, Connection::Wait wait, Address address);

  // Begins a transaction, unless there is one. It takes its snapshot later.
  void Begin();
  // Performs a statement in the transaction, which it begins if need be. The script gets `shown` if
  // that is not empty.
  Answer Execute(const std::string& sql, std::string_view data = {}, std::string shown = "");
  // Performs a statement that takes no snapshot if there is a transaction, and begins none.
  void ExecuteAside(const std::string& sql);
  // Performs a statement that makes these changes and commits by itself, outside a transaction.
  void ExecuteAsCommit(const std::string& sql, std::vector<oracle::Change> changes);
  // Performs a statement that only unplug needs, and so is not in the script.
  Answer Ask(const std::string& sql) { return connection_.Execute(sql); }
  // These do nothing outside a transaction.
  void Commit();
  void Rollback();
  // Ends it with PREPARE TRANSACTION.
  void Prepare(const std::string& name);

  void SetSavepoint();
  bool has_savepoint() const { return transaction_ && !transaction_->savepoints.empty(); }
  // Releases the latest, after a rollback to it if `undoes`.
  void EndSavepoint(bool undoes);

  // Notes a change, after the server has accepted it.
  void Record(oracle::Change change);
  const std::vector<oracle::Change>& changes() const;
  // These two go by the statements that have been sent.
  bool Has(const std::string& table) const { return context_.log.ledger.Has(table, changes()); }
  oracle::Persistence PersistenceOf(const std::string& table) const;
  // Notes that a statement is about to create, drop or index the table.
  void Define(const std::string& table);
  // Whether another client has done that since this transaction began, or is doing so.
  bool IsContested(const std::string& table) const;
  // Returns the reading of a scan that has just been begun, with no rows yet.
  oracle::Reading ReadingOf(const std::string& table) const;

 private:
  struct Transaction {
    size_t first_statement = 0;
    faults::Sequence began_at = 0;
    std::optional<size_t> sent_by_snapshot;
    std::vector<oracle::Change> changes;
    std::vector<size_t> savepoints;  // the count of changes at each
  };

  Answer Send(const std::string& sql, std::string_view data = {}, std::string shown = "");
  void SendCommit(const std::string& sql, std::vector<oracle::Change> changes, bool is_synchronous);
  void NameNewFiles(std::string_view sql);
  void End();

  ClientContext& context_;
  std::string name_;
  Address address_;
  Connection connection_;
  std::optional<Transaction> transaction_;
  std::set<std::string> defined_;
  Counts definitions_ended_before_ = context_.definitions_ended;
};

}  // namespace unplug::fuzz::postgres
