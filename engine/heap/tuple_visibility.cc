#include "engine/heap/tuple_visibility.h"

namespace unplug::engine {

Outcome TupleJudge::Lookup(TxnId txn) {
  if (txn == last_ended_) return last_outcome_;
  const Outcome outcome = transactions_.OutcomeOf(txn);
  if (outcome != Outcome::kRunning) {
    last_ended_ = txn;
    last_outcome_ = outcome;
  }
  return outcome;
}

Outcome TupleJudge::Inserter(const TupleHeader& header) {
  if ((header.flags & (kXminCommitted | kFrozen)) != 0) return Outcome::kCommitted;
  return (header.flags & kXminAborted) != 0 ? Outcome::kAborted : Lookup(header.xmin);
}

Outcome TupleJudge::Deleter(const TupleHeader& header) {
  if (header.xmax == kNoTxn || (header.flags & kXmaxAborted) != 0) return Outcome::kAborted;
  return (header.flags & kXmaxCommitted) != 0 ? Outcome::kCommitted : Lookup(header.xmax);
}

bool TupleJudge::IsVisible(const TupleHeader& header, const Transaction& txn, uint32_t command) {
  ENGINE_ASSERT(txn.snapshot != nullptr);
  const Snapshot& snapshot = *txn.snapshot;
  if ((header.flags & kFrozen) == 0) {
    const bool inserted = header.xmin == txn.id ? header.cmin < command
                                                : transactions_.HadEnded(snapshot, header.xmin) &&
                                                      Inserter(header) == Outcome::kCommitted;
    if (!inserted) return false;
  }
  if (header.xmax == kNoTxn) return true;
  if (header.xmax == txn.id) return header.cmax >= command;
  return !transactions_.HadEnded(snapshot, header.xmax) || Deleter(header) != Outcome::kCommitted;
}

TupleJudge::Fate TupleJudge::FateOf(const TupleHeader& header, TxnId horizon) {
  const Outcome inserter = Inserter(header);
  if (inserter != Outcome::kCommitted)
    return inserter == Outcome::kAborted ? Fate::kDead : Fate::kInUse;
  const Outcome deleter = Deleter(header);
  if (deleter == Outcome::kCommitted && header.xmax < horizon) {
    env_.Report({.kind = EventKind::kSeenByAll, .txn = header.xmax});
    return Fate::kDead;
  }
  const bool frozen = (header.flags & kFrozen) != 0;
  if ((!frozen && header.xmin >= horizon) || deleter != Outcome::kAborted) return Fate::kInUse;
  if (!frozen) env_.Report({.kind = EventKind::kSeenByAll, .txn = header.xmin});
  return Fate::kVisibleToAll;
}

TupleJudge::Presence TupleJudge::PresenceOf(const TupleHeader& header, TxnId own) {
  const Outcome inserter = header.xmin == own ? Outcome::kCommitted : Inserter(header);
  const Outcome deleter = header.xmax == own ? Outcome::kCommitted : Deleter(header);
  if (inserter == Outcome::kAborted || deleter == Outcome::kCommitted) return Presence::kGone;
  return inserter == Outcome::kRunning || deleter == Outcome::kRunning ? Presence::kInDoubt
                                                                       : Presence::kLive;
}

uint16_t TupleJudge::HintFor(TxnId txn, uint16_t committed, uint16_t aborted) {
  const Outcome outcome = Lookup(txn);
  if (outcome != Outcome::kCommitted) return outcome == Outcome::kAborted ? aborted : 0;
  if (txn != last_durable_) {
    // Hints are not logged, so one could reach the disk and outlive a commit that a crash takes.
    if (!transactions_.commit_log().IsDurable(txn)) {
      env_.Hit(Probe::kHintWithheld);
      return 0;
    }
    last_durable_ = txn;
    env_.Report({.kind = EventKind::kCommitHint, .txn = txn});
  }
  return committed;
}

uint16_t TupleJudge::MissingHints(const TupleHeader& header) {
  uint16_t hints = 0;
  if ((header.flags & (kXminCommitted | kXminAborted | kFrozen)) == 0) {
    hints |= HintFor(header.xmin, kXminCommitted, kXminAborted);
  }
  if (header.xmax != kNoTxn && (header.flags & (kXmaxCommitted | kXmaxAborted)) == 0) {
    hints |= HintFor(header.xmax, kXmaxCommitted, kXmaxAborted);
  }
  return hints;
}

}  // namespace unplug::engine
