// Running transactions, their snapshots, and how they end.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "engine/env/latch.h"
#include "engine/txn/commit_log.h"
#include "engine/wal/wal.h"

namespace unplug::engine {

// Shared by all who begin between two commits.
struct Snapshot {
  TxnId oldest{};              // all before it had ended
  TxnId next{};                // none from it on had begun
  std::vector<TxnId> running;  // sorted
  // A standby never hears of aborts. Its snapshots say instead how many commits it had replayed.
  std::optional<uint64_t> replayed;
  TxnId least_later_commit{UINT64_MAX};
  std::atomic<bool> cancelled{false};
  std::atomic<uint32_t> users{0};
};

// One client's transaction. It gets an id at its first write, and a snapshot at its first use.
struct Transaction {
  // Begins a command. A scan starts a new command, and sees only what earlier ones wrote.
  uint32_t BeginCommand();

  TxnId id = kNoTxn;
  uint32_t command = 0;
  Snapshot* snapshot = nullptr;
};

enum class Outcome : uint8_t { kRunning, kCommitted, kAborted };

enum class Durability : uint8_t {
  kSynchronous,   // durable before it is visible or acknowledged
  kAsynchronous,  // a crash may take it, wholly, and all commits after it
};

class Transactions {
 public:
  Transactions(DataDirectory& directory, const Control& control, Wal& wal);

  CommitLog& commit_log() { return commit_log_; }

  void EnsureId(Transaction& txn);
  const Snapshot& EnsureSnapshot(Transaction& txn);
  // Both leave `txn` empty. If Commit throws, call Abort: the transaction then stays in doubt if
  // the engine has stopped, and is aborted otherwise.
  void Commit(Transaction& txn, Durability durability);
  void Abort(Transaction& txn);

  // Whether the transaction's outcome was settled when the snapshot was taken.
  bool HadEnded(const Snapshot& snapshot, TxnId txn);
  Outcome OutcomeOf(TxnId txn);
  // Returns the oldest transaction that may still matter. Every present and future snapshot sees
  // the transactions before this one as ended.
  TxnId Horizon();
  TxnId next_id();

  // The rest is for redo.
  // Keeps an id that is in the WAL from being handed out again.
  void NoteReplayed(TxnId txn);
  void ReplayCommit(TxnId txn, Lsn record_end);
  // Cancels the snapshots that may not see every commit with an id up to this one.
  void CancelSnapshotsBefore(TxnId txn);
  // Cancels all of a standby's snapshots. New ones are a primary's.
  void Promote();

 private:
  void Leave(Transaction& txn, Outcome outcome);
  // These need the latch.
  // Returns the oldest running transaction, or the next id if none is running.
  TxnId OldestRunning() const;
  void Share(Transaction& txn);
  void BuildSnapshot();

  DataDirectory& directory_;
  Wal& wal_;
  CommitLog commit_log_;
  Latch latch_;
  Guarded<TxnId> next_id_;
  Guarded<std::vector<TxnId>> running_{latch_};     // dense and sorted, so a snapshot is one copy
  Guarded<std::list<Snapshot>> snapshots_{latch_};  // oldest first; some may have no users left
  Guarded<Snapshot*> current_{latch_, nullptr};     // the last of them, until a commit outdates it
  Guarded<std::optional<uint64_t>> replayed_{latch_};  // on a standby, its commits so far
  // Those of them that some snapshot is older than.
  Guarded<std::map<TxnId, uint64_t>> late_commits_{latch_};
};

}  // namespace unplug::engine
