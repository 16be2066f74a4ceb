#include "engine/txn/transactions.h"

#include <algorithm>

namespace unplug::engine {

uint32_t Transaction::BeginCommand() {
  if (command == UINT32_MAX)
    throw Error(ErrorCode::kLimit, "a transaction cannot hold more than {} scans", UINT32_MAX);
  return ++command;
}

Transactions::Transactions(DataDirectory& directory, const Control& control, Wal& wal)
    : directory_(directory),
      wal_(wal),
      commit_log_(directory, control, wal),
      latch_(directory.env(), LatchRank::kTransactions),
      next_id_(latch_, control.next_txn) {
  if (control.standby != 0) replayed_.alone() = 0;
}

void Transactions::EnsureId(Transaction& txn) {
  if (txn.id != kNoTxn) return;
  const LatchGuard guard(latch_);
  running_.write().push_back(next_id_.read());
  txn.id = next_id_.read();
  ++next_id_.write();
}

void Transactions::Share(Transaction& txn) {
  txn.snapshot = current_.read();
  ++txn.snapshot->users;
  directory_.env().statistics().Add(Activity::kSnapshotsTaken);
  directory_.env().Report({.kind = EventKind::kSnapshot});
}

void Transactions::BuildSnapshot() {
  std::list<Snapshot>& snapshots = snapshots_.write();
  snapshots.remove_if([](const Snapshot& snapshot) { return snapshot.users == 0; });
  Snapshot& snapshot = snapshots.emplace_back();
  snapshot.oldest = OldestRunning();
  snapshot.next = next_id_.read();
  snapshot.running = running_.read();
  snapshot.replayed = replayed_.read();
  current_.write() = &snapshot;
  directory_.env().statistics().Add(Activity::kSnapshotsBuilt);
}

const Snapshot& Transactions::EnsureSnapshot(Transaction& txn) {
  if (txn.snapshot == nullptr) {
    // Whatever has begun or aborted since the last commit is invisible by the old snapshot too.
    const LatchGuard guard(latch_, LatchMode::kShared);
    if (current_.read() != nullptr) {
      directory_.env().Hit(Probe::kSnapshotShared);
      Share(txn);
    }
  }
  if (txn.snapshot == nullptr) {
    const LatchGuard guard(latch_);
    if (current_.read() == nullptr) BuildSnapshot();
    Share(txn);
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
  if (txn.id != kNoTxn && outcome != Outcome::kRunning) {
    const LatchGuard guard(latch_);
    std::erase(running_.write(), txn.id);
    if (outcome == Outcome::kCommitted) {
      current_.write() = nullptr;
      directory_.env().Report({.kind = EventKind::kCommitVisible, .txn = txn.id});
    }
  }
  if (txn.snapshot != nullptr) {
    directory_.env().Report({.kind = EventKind::kSnapshotEnd});
    --txn.snapshot->users;
  }
  txn = {};
}

bool Transactions::HadEnded(const Snapshot& snapshot, TxnId txn) {
  if (!snapshot.replayed) {
    return txn < snapshot.oldest ||
           (txn < snapshot.next && !std::ranges::binary_search(snapshot.running, txn));
  }
  // In this order: a commit is among the late ones before it is in the commit log.
  if (!commit_log_.IsCommitted(txn)) return false;
  const LatchGuard guard(latch_, LatchMode::kShared);
  const auto late = late_commits_.read().find(txn);
  return late == late_commits_.read().end() || late->second <= *snapshot.replayed;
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
  for (const Snapshot& snapshot : snapshots_.read()) {
    if (snapshot.users > 0) return snapshot.oldest;
  }
  return OldestRunning();
}

TxnId Transactions::next_id() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  return next_id_.read();
}

void Transactions::NoteReplayed(TxnId txn) {
  if (txn < next_id_.alone()) return;
  const LatchGuard guard(latch_);
  next_id_.write() = txn + 1;
}

void Transactions::ReplayCommit(TxnId txn, Lsn record_end) {
  const LatchGuard guard(latch_);
  if (std::optional<uint64_t>& replayed = replayed_.write()) {
    snapshots_.write().remove_if([](const Snapshot& snapshot) { return snapshot.users == 0; });
    for (Snapshot& snapshot : snapshots_.write()) {
      snapshot.least_later_commit = std::min(snapshot.least_later_commit, txn);
    }
    const auto oldest = std::ranges::find_if(
        snapshots_.read(), [](const Snapshot& snapshot) { return !snapshot.cancelled; });
    const uint64_t seen_by_all =
        oldest == snapshots_.read().end() ? *replayed : oldest->replayed.value_or(0);
    std::map<TxnId, uint64_t>& late = late_commits_.write();
    while (!late.empty() && late.begin()->second <= seen_by_all) late.erase(late.begin());
    late[txn] = ++*replayed;
  }
  commit_log_.SetCommitted(txn, record_end);
  current_.write() = nullptr;
}

void Transactions::CancelSnapshotsBefore(TxnId txn) {
  const LatchGuard guard(latch_);
  for (Snapshot& snapshot : snapshots_.write()) {
    if (snapshot.least_later_commit <= txn) snapshot.cancelled = true;
  }
}

void Transactions::Promote() {
  const LatchGuard guard(latch_);
  for (Snapshot& snapshot : snapshots_.write()) snapshot.cancelled = true;
  replayed_.write().reset();
  current_.write() = nullptr;
}

}  // namespace unplug::engine
