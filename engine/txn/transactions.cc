#include "engine/txn/transactions.h"

namespace unplug::engine {

Transactions::Transactions(DataDirectory& directory, const Control& control, Wal& wal)
    : directory_(directory),
      wal_(wal),
      commit_log_(directory, control, wal),
      latch_(directory.env()),
      next_id_(latch_, control.next_txn) {}

void Transactions::EnsureId(Transaction& txn) {
  if (txn.id != kNoTxn) return;
  const LatchGuard guard(latch_);
  running_.write().push_back(next_id_.read());
  txn.id = next_id_.read();
  ++next_id_.write();
}

const Snapshot& Transactions::EnsureSnapshot(Transaction& txn) {
  if (!txn.snapshot) {
    const LatchGuard guard(latch_);
    txn.snapshot = Snapshot{OldestRunning(), next_id_.read(), running_.read()};
    snapshot_oldest_.write().push_back(txn.snapshot->oldest);
    directory_.env().Report({.kind = EventKind::kSnapshot});
  }
  return *txn.snapshot;
}

void Transactions::Commit(Transaction& txn, Durability durability) {
  if (txn.id != kNoTxn) {
    const Env& env = directory_.env();
    wal_.MakeRoom();
    // A checkpoint whose redo point is past the record must find the commit in the commit log.
    CheckpointGate::Hold hold = wal_.commit_gate().Enter();
    if (env.HasBug(Bug::kCommitRacesCheckpoint)) hold.Release();
    directory_.halt().Critical([&] {
      const Lsn end = wal_.Append({.type = RecordType::kCommit, .txn = txn.id});
      // Nobody may see or be told of a synchronous commit that a power loss could still take.
      if (durability == Durability::kSynchronous && !env.HasBug(Bug::kCommitBeforeFlush))
        wal_.Flush(end);
      commit_log_.SetCommitted(txn.id, end);
    });
  }
  Leave(txn, Outcome::kCommitted);
}

void Transactions::Abort(Transaction& txn) {
  // After a stop its commit record may be on disk, so nobody may take it for aborted.
  Leave(txn, directory_.halt().stopped() ? Outcome::kRunning : Outcome::kAborted);
}

void Transactions::Leave(Transaction& txn, Outcome outcome) {
  if (txn.id != kNoTxn || txn.snapshot) {
    const LatchGuard guard(latch_);
    std::vector<TxnId>& oldest = snapshot_oldest_.write();
    if (txn.snapshot) oldest.erase(std::ranges::find(oldest, txn.snapshot->oldest));
    if (outcome != Outcome::kRunning) std::erase(running_.write(), txn.id);
    if (outcome == Outcome::kCommitted && txn.id != kNoTxn) {
      directory_.env().Report({.kind = EventKind::kCommitVisible, .txn = txn.id});
    }
  }
  txn = {};
}

Outcome Transactions::OutcomeOf(TxnId txn) {
  // In this order: a transaction enters the commit log before it stops running.
  {
    const LatchGuard guard(latch_, LatchMode::kShared);
    if (std::ranges::binary_search(running_.read(), txn)) return Outcome::kRunning;
  }
  return commit_log_.IsCommitted(txn) ? Outcome::kCommitted : Outcome::kAborted;
}

TxnId Transactions::OldestRunning() const {
  return running_.read().empty() ? next_id_.read() : running_.read().front();
}

TxnId Transactions::Horizon() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  TxnId horizon = OldestRunning();
  for (const TxnId oldest : snapshot_oldest_.read()) horizon = std::min(horizon, oldest);
  return horizon;
}

TxnId Transactions::next_id() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  return next_id_.read();
}

}  // namespace unplug::engine
