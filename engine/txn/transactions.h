// Running transactions, their snapshots, and how they end.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/txn/commit_log.h"

namespace unplug::engine {

struct Snapshot {
  TxnId oldest{};              // all before it had ended
  TxnId next{};                // none from it on had begun
  std::vector<TxnId> running;  // sorted

  bool HadEnded(TxnId txn) const {
    return txn < oldest || (txn < next && !std::ranges::binary_search(running, txn));
  }
};

// One client's transaction. It gets an id at its first write, and a snapshot at its first use.
struct Transaction {
  TxnId id = kNoTxn;
  // A scan starts a new command, and sees only what earlier ones wrote.
  uint32_t command = 0;
  std::optional<Snapshot> snapshot;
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

  Outcome OutcomeOf(TxnId txn);
  // Every present and future snapshot sees the transactions before this one as ended.
  TxnId Horizon();

  TxnId next_id();
  // Redo only: keeps an id that is in the WAL from being handed out again.
  void NoteReplayed(TxnId txn) { next_id_.alone() = std::max(next_id_.alone(), txn + 1); }

 private:
  void Leave(Transaction& txn, Outcome outcome);
  // The next id if none is running. Needs the latch.
  TxnId OldestRunning() const;

  DataDirectory& directory_;
  Wal& wal_;
  CommitLog commit_log_;
  Latch latch_;
  Guarded<TxnId> next_id_;
  Guarded<std::vector<TxnId>> running_{latch_};          // sorted
  Guarded<std::vector<TxnId>> snapshot_oldest_{latch_};  // one for each snapshot in use
};

}  // namespace unplug::engine
