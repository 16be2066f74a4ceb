// One simulated client: performs its operations on the engine, and tells the model what it was
// told.
#pragma once

#include <optional>

#include "faults/sim/machine.h"
#include "fuzz/search/target.h"
#include "fuzz/targets/engine/watched_env.h"
#include "fuzz/workload/copy_data.h"
#include "fuzz/workload/operations.h"
#include "oracle/model.h"

namespace unplug::fuzz {

// An operation, with its commit, and the points of the journal between which it ran.
struct Span {
  uint32_t kind = 0;
  faults::Sequence begin = 0;
  faults::Sequence end = 0;
};

// What the clients of one run share.
struct RunState {
  RowMaker rows;
  const UserFile* user_file = nullptr;
  uint64_t user_bytes_left = 0;  // bounds the memory that a run takes
  uint64_t tables = 1;           // the number of names in use
  uint64_t async_commit_odds = 0;
  uint64_t table_kinds = 0;
  uint64_t index_odds = 0;  // of a new table having one
  uint64_t meeting_us = 0;  // how long an operation waits for the others that have its seed
  int64_t keys_won = 0;     // of those that clients contend for, which count down from -1
  std::vector<engine::Session*> sessions;
  std::array<uint64_t, kOperationNames.size()> performed{};
  std::vector<Span> spans;  // of the latest life
};

// What the clients of one life share.
struct LifeContext {
  faults::Machine& machine;
  engine::Database& database;
  oracle::Model& model;
  const WatchedEnv& watched;
  RunState& run_state;
  const TraceSink& trace;
  // The table and the key of each client that waits in Contend.
  mutable std::set<std::pair<std::string, int64_t>> keys_in_hand;
  // By seed: the operations that have yet to begin.
  mutable std::map<uint32_t, int> awaited;
  mutable int busy_clients = 0;  // that have not ended, and do not lurk
  // What each client is doing, or did last.
  mutable std::map<faults::TaskId, Operation> operations;
};

// Throws a Violation unless an injected fault or another client explains the error.
void CheckExpected(const engine::Error& error, const faults::Disk& disk);

// Lives inside one task. Failed checks throw a Violation.
class Client {
 public:
  explicit Client(const LifeContext& context);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { std::erase(context_.run_state.sessions, &session_); }

  // Stops early if the engine does. Commits what is open at the end.
  void Perform(const std::vector<Operation>& operations);

 private:
  struct HeldCursor {
    std::string table;
    std::unique_ptr<engine::Cursor> cursor;
    oracle::Rows expected;
    oracle::Rows seen;
    engine::RowFilter keeps;
  };

  template <typename... Args>
  void Say(fmt::format_string<Args...> words, Args&&... args) const {
    if (context_.trace)
      fuzz::Say(context_.trace, context_.machine.scheduler,
                fmt::format(words, std::forward<Args>(args)...));
  }

  // Waits for the other operations that have this one's seed, so that they begin together.
  void Meet(const Operation& operation);
  // Performs the operation, or with none commits what is open.
  void PerformOne(const Operation* operation);
  // Performs a small form of the operation in each of so many stalls of other tasks, on the table
  // that the stalled one works on.
  void Lurk(uint32_t stalls, Operation operation);
  void Dispatch(const Operation& operation);
  void DispatchOnTable(const Operation& operation);
  void Commit();
  void Rollback();

  // These two tell the model of a change, and ask it for the rows that a scan must see. Both take a
  // partitioned table for its partitions.
  void Record(oracle::Change::Kind kind, const std::string& name, oracle::Rows rows = {});
  oracle::Rows Expect(const std::string& name);

  // Returns a table that exists, or else the first name.
  std::string PickTable(const Operation& operation, bool generated_only);
  // Creates the table if it is missing.
  engine::TablePtr Open(const std::string& name);
  engine::TablePtr Find(const std::string& name, engine::TableLockMode mode);
  // Rolls back if the table turns out to exist.
  void TryCreate(const std::string& name, uint32_t default_bytes);
  void Create(const std::string& name, uint32_t default_bytes);
  void Remove(const std::string& name, bool truncate);
  std::string NewName(const Operation& operation, uint64_t kinds);
  // Closes a cursor that would be in the way of a change to the table.
  void LetGoOf(const std::string& name);
  void ToggleIndex(const std::string& name, uint32_t width);
  void Clone(const std::string& source, const std::string& name);
  // Inserts one row, and returns false if a unique index has its key already.
  bool TryInsert(const engine::TablePtr& table, const engine::Row& row);
  void MakeMistake(const std::string& name);
  void Duplicate(const std::string& name);
  // Inserts a unique key that other clients want at the same time, and then waits for this long.
  void Contend(const std::string& name, uint32_t microseconds, uint32_t max_bytes);

  void Insert(const std::string& name, uint32_t count, uint32_t min_bytes, uint32_t max_bytes);
  void Copy(const std::string& name, CopyData data);
  void CopyFile(uint32_t rows);
  void Scan(const std::string& name, bool narrow = false);
  void CopyOut(const std::string& name);
  // Copies the text column alone, whose lines can be empty or look like the end of the data.
  void CopyBodiesOut(const std::string& name, engine::CopyOptions options);
  void Rewrite(const std::string& name, const Operation& operation, bool update);
  // Opens a cursor. A narrow one reads a range of ids or numbers.
  HeldCursor OpenCursor(const std::string& name, bool narrow);
  // Whether a scan should be narrow, where that has a way of its own.
  bool DrawNarrow(const std::string& name) {
    return !Open(name)->indexes.empty() && random_.OneIn(2);
  }
  // Reads some rows, and returns false at the end, once all that was seen has been checked.
  bool Fetch(HeldCursor& held) const;
  void Hold(const std::string& name, uint32_t rows);
  // Vacuums a table. An empty name stands for all tables.
  void Vacuum(const std::string& name);

  const LifeContext& context_;
  const faults::TaskId task_;
  engine::Session session_;
  faults::Random random_{0};  // of the current operation
  bool has_failed_ = false;   // the latest operation
  bool in_block_ = false;
  uint32_t transactions_ = 0;
  std::optional<HeldCursor> held_;
};

}  // namespace unplug::fuzz
