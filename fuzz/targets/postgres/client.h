// One client of PostgreSQL: turns its operations into SQL.
#pragma once

#include "fuzz/targets/postgres/session.h"
#include "fuzz/targets/postgres/table.h"

namespace unplug::fuzz::postgres {

// Throws SqlError if its connection ends or it gets an error that nothing explains, and a Violation
// for a wrong answer.
class Client {
 public:
  // Connects to the server. `sleep` returns after about that long.
  Client(ClientContext& context, std::string name, Connection::Wait wait,
         std::function<void(Seconds)> sleep);

  // Commits what is open at the end. Adds to `begun` the moment at which it begins each.
  void Perform(const std::vector<Operation>& operations, std::vector<faults::Sequence>& begun);
  // Creates each table that the clients use, alone and before them.
  void Prepare(const Clients& clients);

  std::optional<size_t> last_statement() const { return session_.last_statement(); }

 private:
  // Rolls back after an error that is to be expected.
  void Attempt(const Table& table, const std::function<void()>& work);
  void Dispatch(const Operation& operation, const Table& table);
  void Commit();
  void Rollback();
  void Count(const char* probe) { ++context_.tally.probes[probe]; }

  // Creates it if it is missing.
  void Open(const Table& table);
  void Remove(const Table& table, bool truncate);
  void Index(const Table& table);
  void Insert(const Table& table, uint32_t count, uint32_t min_bytes, uint32_t max_bytes);
  void Copy(const Table& table, uint32_t count, uint32_t max_bytes);
  Answer Scan(const Table& table);
  void Rewrite(const Table& table, const Operation& operation, bool update);
  void Hold(const Table& table, uint32_t rows);
  void CloseCursor();
  void Vacuum(const Table& table);

  ClientContext& context_;
  Session session_;
  std::function<void(Seconds)> sleep_;
  faults::Random random_{0};  // of the current operation
  bool in_block_ = false;
  std::optional<size_t> cursor_;  // its place among the readings
};

}  // namespace unplug::fuzz::postgres
