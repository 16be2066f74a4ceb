// One client of PostgreSQL: turns its operations into SQL.
#pragma once

#include "fuzz/targets/postgres/script_parts.h"
#include "fuzz/targets/postgres/session.h"
#include "fuzz/targets/postgres/table.h"

namespace unplug::fuzz::postgres {

// Throws SqlError if its connection ends or it gets an error that nothing explains, and a Violation
// for a wrong answer.
class Client {
 public:
  // Connects to the writer. `sleep` returns after about that long.
  Client(ClientContext& context, std::string name, Connection::Wait wait,
         std::function<void(Seconds)> sleep);

  // Commits what is open at the end. Adds to `begun` the moment at which it begins each.
  void Perform(const std::vector<Operation>& operations, std::vector<faults::Sequence>& begun);
  // Asks for checkpoints as the knob kCheckpointRace says, for as long as it `goes_on`.
  void RaceCheckpoints(const std::function<bool()>& goes_on);
  // Updates rows as the knob kChurn says, for as long as it `goes_on`. Their values stay the same.
  void Churn(uint64_t seed, const std::function<bool()>& goes_on);

  // The rest is for a client that is alone.
  // Tells the log how the server is set up, and which tables are unlogged.
  void LookAround();
  // Writes the WAL that a life begins with, and creates each table that the clients use.
  void Prepare(const Clients& clients, bool is_first_life, uint64_t seed);
  // Makes all commits durable, also on the standby if there is one.
  void Flush();
  // Scans each table.
  void Review();
  // Runs the user's queries, and returns words for the first that does not hold.
  std::optional<std::string> FirstFailingCheck(const std::vector<ScriptPart>& checks);

 private:
  // Rolls back after an error that is to be expected.
  void Attempt(const Table& table, const std::function<void()>& work);
  void Dispatch(const Operation& operation, const Table& table);
  void Count(const char* probe) { ++context_.tally.probes[probe]; }
  // Returns the ledger's names that are picked, surely exist and are not retired.
  std::vector<std::string> Existing(const std::function<bool(const std::string&)>& picks) const;

  // Transactions, in client.cc.
  void Commit();
  void Rollback();
  void UseSavepoint(const Table& table, uint32_t amount);
  void PrepareTransaction(const Table& table, uint32_t max_bytes);
  void ResolveTransaction();
  void Checkpoint();

  // Rows, in client_rows.cc.
  engine::Row MakeRow(uint32_t min_bytes, uint32_t max_bytes);
  void Insert(const Table& table, uint32_t count, uint32_t min_bytes, uint32_t max_bytes);
  void InsertInto(Session& session, const std::string& relation, const std::string& table,
                  uint32_t count, std::pair<uint32_t, uint32_t> bytes);
  void InsertSeries(const Table& table, uint32_t count);
  void Copy(const Table& table, uint32_t count, uint32_t max_bytes);
  Answer Scan(const Table& table);
  void ChangeRows(const Table& table, const Operation& operation, bool update);
  void LockRows(const Table& table);
  void Hold(const Table& table, uint32_t rows);
  void CloseCursor();

  // Tables, indexes and sequences, in client_relations.cc.
  // Creates it if it is missing.
  void Open(const Table& table);
  void Remove(const Table& table, bool truncate);
  void Index(const Table& table);
  void UseSequence(const Table& table);
  void Rewrite(const Table& table);
  void Vacuum(const Table& table);

  // Tablespaces and databases, in client_cluster.cc.
  void UseTablespace(const Table& table, uint32_t max_bytes);
  void DropTablespace(const std::string& name);
  void UseDatabase(uint32_t rows, uint32_t max_bytes);
  void CreateDatabase(const std::string& source);
  void DropDatabase(const std::string& name);

  // The WAL and the standby, in client_wal.cc.
  void FillWal(uint64_t kib);
  void PadWal();
  void ReadStandby(const Table& table);
  void MakeRestartPoint();

  ClientContext& context_;
  const std::string name_;
  const Connection::Wait wait_;
  Session session_;
  std::function<void(Seconds)> sleep_;
  faults::Random random_{0};  // of the current operation
  bool in_block_ = false;
  std::optional<size_t> cursor_;  // its place among the readings
};

}  // namespace unplug::fuzz::postgres
