// One client's transactions: sends its statements, and keeps the log of them.
#pragma once

#include "fuzz/targets/postgres/client_log.h"
#include "fuzz/targets/postgres/server.h"
#include "fuzz/workload/rows.h"

namespace unplug::fuzz::postgres {

// What the clients that run together share.
struct ClientContext {
  Server& server;
  const Knobs& knobs;
  RowMaker& rows;
  ClientLog& log;
  Tally& tally;
  // Of the transactions that create, drop or index a table, by its name.
  Counts definitions_begun;
  Counts definitions_ended;
};

// Errors throw SqlError.
class Session {
 public:
  Session(ClientContext& context, std::string name, Connection::Wait wait);

  // Performs a statement in the transaction, which it begins if need be. The script gets `shown` if
  // that is not empty.
  Answer Execute(const std::string& sql, std::string_view data = {}, std::string shown = "");
  // Performs a statement that takes no snapshot if there is a transaction, and begins none.
  void ExecuteAside(const std::string& sql) { Send(sql); }
  // Both do nothing outside a transaction.
  void Commit();
  void Rollback();

  // Notes a change, after the server has accepted it.
  void Record(oracle::Change change);
  // Whether the table exists, as far as the statements that have been sent say.
  bool Has(const std::string& table) const;
  // Notes that a statement is about to create, drop or index the table.
  void Define(const std::string& table);
  // Whether another client has done that since this transaction began, or is doing so.
  bool IsContested(const std::string& table) const;
  // Returns the reading of a scan that has just been begun, with no rows yet.
  oracle::Reading ReadingOf(const std::string& table) const;

  std::optional<size_t> last_statement() const { return last_statement_; }

 private:
  struct Transaction {
    size_t first_statement = 0;
    faults::Sequence began_at = 0;
    std::optional<size_t> sent_by_snapshot;
    std::vector<oracle::Change> changes;
  };

  Answer Send(const std::string& sql, std::string_view data = {}, std::string shown = "");
  void End();
  faults::Sequence now() const { return context_.server.recorder().journal().next_sequence(); }

  ClientContext& context_;
  std::string name_;
  Connection connection_;
  std::optional<Transaction> transaction_;
  std::set<std::string> defined_;
  Counts definitions_ended_before_ = context_.definitions_ended;
  std::optional<size_t> last_statement_;
};

}  // namespace unplug::fuzz::postgres
