// A primary's end of one standby's stream.
#pragma once

#include <algorithm>

#include "engine/wal/wal.h"

namespace unplug::engine {

// The WAL that it has not handed out yet stays on disk for as long as it lives.
class WalSender {
 public:
  // Throws kWalGone if the primary no longer has the log from there on, and kWrongState if it never
  // got that far.
  WalSender(Env& env, Wal& wal, Lsn from)
      : env_(env), wal_(wal), hold_(wal.segments(), from), next_(from) {
    if (from > wal.end()) {
      throw Error(ErrorCode::kWrongState,
                  "the standby has WAL up to {:#x}, past the end of its primary's", Raw(from));
    }
  }

  // Returns the next bytes of the log, cut with no regard to records. Empty if none came within the
  // time.
  ByteBuffer Next(uint64_t max_bytes, uint64_t timeout_us) {
    const uint32_t epoch = wal_.flushed().epoch();
    if (wal_.shippable() <= next_) wal_.flushed().Wait(epoch, timeout_us);
    const Lsn limit = std::max(wal_.shippable(), next_);

    ByteBuffer bytes = wal_.segments().Read(next_, std::min(limit, next_ + max_bytes));
    hold_.MoveTo(next_ = next_ + bytes.size());
    env_.Report({.kind = EventKind::kWalShipped, .lsn = next_});
    return bytes;
  }

 private:
  Env& env_;
  Wal& wal_;
  WalSegments::Hold hold_;
  Lsn next_;
};

}  // namespace unplug::engine
