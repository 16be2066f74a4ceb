// Runs SQL statements for one client.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/sql/query.h"
#include "engine/sql/settings.h"

namespace unplug::engine {

// Where results go, and where COPY's data comes from.
class SqlClient {
 public:
  virtual ~SqlClient() = default;
  // Comes before the rows, even if there are none.
  virtual void OnColumns(const ResultColumns& /*columns*/) {}
  virtual void OnRow(const Row& row) = 0;
  // Comes before one of the two below.
  virtual void OnCopy(CopyFormat /*format*/, size_t /*columns*/) {}
  // Opens the file of a COPY. An empty path means STDIN or STDOUT.
  virtual std::unique_ptr<CopyInput> OpenInput(const std::string& path) = 0;
  virtual std::unique_ptr<CopyOutput> OpenOutput(const std::string& path) = 0;
};

// Outside BEGIN, the statements of one batch share a transaction.
class Interpreter {
 public:
  static constexpr size_t kDefaultSortBytes = size_t{32} << 20;
  enum class State : uint8_t { kAutocommit, kInBlock, kFailedBlock };

  Interpreter(Database& database, SqlClient& client, size_t sort_bytes = kDefaultSortBytes)
      : session_(database), client_(client), settings_(session_, sort_bytes) {}

  // Performs a batch of one statement.
  void Execute(const std::string& text);

  // After any of these three has thrown, call Fail.
  // Checks a statement without a lock or a snapshot, and finds its parameters' types. Returns its
  // columns, if it has a result.
  std::optional<ResultColumns> Describe(const Statement& statement, Parameters& parameters);
  // Returns the command tag.
  std::string Run(const Statement& statements, size_t index, Parameters& parameters);
  void EndBatch();
  // Rolls the transaction back. After BEGIN, all but COMMIT and ROLLBACK then fail.
  void Fail();

  State state() const { return state_; }
  bool in_transaction() const { return state_ != State::kAutocommit; }
  Session& session() { return session_; }
  SessionSettings& settings() { return settings_; }

 private:
  void RefuseInFailedBlock(const SqlNode& statement) const;
  std::string RunUtility(const Context& context, const SqlNode& statement, const std::string& text,
                         bool alone);
  std::string RunTransaction(const PgQuery__TransactionStmt& statement);
  uint64_t RunCopy(const Context& context, const PgQuery__CopyStmt& copy);
  void RunVacuum(const PgQuery__VacuumStmt& vacuum, bool alone);
  std::string RunSet(const PgQuery__VariableSetStmt& set);

  Session session_;
  SqlClient& client_;
  SessionSettings settings_;
  State state_ = State::kAutocommit;
  bool batch_begun_ = false;
};

}  // namespace unplug::engine
