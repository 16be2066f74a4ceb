// Runs SQL statements for one client.
#pragma once

#include <memory>
#include <string>

#include "engine/session/session.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {

// Where results go, and where COPY's data comes from.
class SqlClient {
 public:
  virtual ~SqlClient() = default;
  virtual void OnRow(const Row& row) = 0;
  // An empty path means STDIN or STDOUT.
  virtual std::unique_ptr<CopyInput> OpenInput(const std::string& path) = 0;
  virtual std::unique_ptr<CopyOutput> OpenOutput(const std::string& path) = 0;
};

class Interpreter {
 public:
  static constexpr size_t kDefaultSortBytes = size_t{32} << 20;

  Interpreter(Database& database, SqlClient& client, size_t sort_bytes = kDefaultSortBytes)
      : session_(database), client_(client), sort_bytes_(sort_bytes) {}

  // Runs one statement, and commits it unless BEGIN came before. An error rolls the transaction
  // back; after BEGIN, all but COMMIT and ROLLBACK then fail.
  void Execute(const std::string& text);

  bool in_transaction() const { return state_ != State::kAutocommit; }

 private:
  enum class State : uint8_t { kAutocommit, kInBlock, kFailedBlock };

  void Dispatch(const SqlNode& statement, const std::string& text);
  void RunTransaction(const PgQuery__TransactionStmt& statement);
  void RunCreate(const PgQuery__CreateStmt& create);
  void RunDrop(const PgQuery__DropStmt& drop);
  void RunCopy(const PgQuery__CopyStmt& copy);
  void RunVacuum(const PgQuery__VacuumStmt& vacuum);
  void RunSet(const PgQuery__VariableSetStmt& set);

  Session session_;
  SqlClient& client_;
  const size_t sort_bytes_;
  State state_ = State::kAutocommit;
  Durability durability_ = Durability::kSynchronous;
};

}  // namespace unplug::engine
