// Who can see a tuple, and the hint bits that save asking again.
#pragma once

#include "engine/format/tuple.h"
#include "engine/txn/transactions.h"

namespace unplug::engine {

// Judges tuple headers, under their page's lock. Remembers the last transaction that it looked up,
// since neighbouring tuples mostly share one.
class TupleJudge {
 public:
  enum class Fate : uint8_t {
    kDead,          // no snapshot will ever see it
    kVisibleToAll,  // every snapshot sees it
    kInUse,         // neither, yet
  };

  // By the latest commits, whatever a snapshot says.
  enum class Presence : uint8_t {
    kGone,
    kInDoubt,  // another transaction is inserting or deleting it
    kLive,
  };

  TupleJudge(Env& env, Transactions& transactions) : env_(env), transactions_(transactions) {}

  // Whether a scan that `txn` began as `command` sees the tuple.
  bool IsVisible(const TupleHeader& header, const Transaction& txn, uint32_t command);
  // Whether a transaction has deleted it, or is doing so.
  bool HasDeleter(const TupleHeader& header) { return Deleter(header) != Outcome::kAborted; }
  Fate FateOf(const TupleHeader& header, TxnId horizon);
  Presence PresenceOf(const TupleHeader& header, TxnId own);

  // Returns the hints that the tuple lacks and could be given now.
  uint16_t MissingHints(const TupleHeader& header);

 private:
  Outcome Lookup(TxnId txn);
  Outcome Inserter(const TupleHeader& header);
  // Returns the state of the transaction that deleted it, or kAborted if there is none.
  Outcome Deleter(const TupleHeader& header);
  uint16_t HintFor(TxnId txn, uint16_t committed, uint16_t aborted);

  Env& env_;
  Transactions& transactions_;
  TxnId last_ended_ = kNoTxn;
  Outcome last_outcome_ = Outcome::kAborted;
  TxnId last_durable_ = kNoTxn;
};

}  // namespace unplug::engine
