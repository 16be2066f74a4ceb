// One client's transactions: sends its statements, and keeps the minutes of them.
#pragma once

#include "fuzz/targets/engine/rows.h"
#include "fuzz/targets/postgres/minutes.h"
#include "fuzz/targets/postgres/server.h"

namespace unplug::fuzz::postgres {

// What the clients that run together share.
struct Company {
  Server& server;
  const Knobs& knobs;
  RowMaker& rows;
  Minutes& minutes;
  Tally& tally;
  // Of the transactions that create, drop or index a table, by its name.
  Counts definitions_begun;
  Counts definitions_ended;
};

// Errors throw SqlError.
class Session {
 public:
  Session(Company& company, std::string name, Connection::Wait wait);

  // In the transaction, which it begins if need be. The script gets `shown` if that is not empty.
  Answer Execute(const std::string& sql, std::string_view data = {}, std::string shown = "");
  // One that takes no snapshot if there is a transaction, and begins none.
  void ExecuteAside(const std::string& sql) { Send(sql); }
  // Both do nothing outside a transaction.
  void Commit();
  void Rollback();

  // After the server has accepted it.
  void Record(oracle::Change change);
  // As far as the statements that have been sent say.
  bool Has(const std::string& table) const;
  // Before a statement that creates, drops or indexes it.
  void Define(const std::string& table);
  // Whether another client has done that since this transaction began, or is doing so.
  bool IsContested(const std::string& table) const;
  // For a scan that has just been begun, with no rows yet.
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
  faults::Sequence now() const { return company_.server.recorder().journal().next_sequence(); }

  Company& company_;
  std::string name_;
  Connection connection_;
  std::optional<Transaction> transaction_;
  std::set<std::string> defined_;
  Counts definitions_ended_before_ = company_.definitions_ended;
  std::optional<size_t> last_statement_;
};

}  // namespace unplug::fuzz::postgres
