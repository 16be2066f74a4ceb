// The WAL's segment files: creating, recycling, and making them trustworthy at start-up.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "engine/env/latch.h"
#include "engine/storage/data_directory.h"

namespace unplug::engine {

// A segment has its full length and a durable name before any record goes into it, so a commit
// needs one data sync and nothing else.
class WalSegments {
 public:
  // Keeps the log from a position on from being recycled. Throws kWalGone if it is too late.
  class Hold {
   public:
    Hold(WalSegments& segments, Lsn from);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

    // Only forwards.
    void MoveTo(Lsn from) { from_ = from; }

   private:
    friend class WalSegments;
    WalSegments& segments_;
    std::atomic<Lsn> from_;
  };

  // Takes over the segments. `keep_bytes` of the log before the redo point stay, for standbys that
  // are not connected.
  WalSegments(DataDirectory& directory, uint32_t segment_bytes, uint64_t keep_bytes = 0)
      : directory_(directory),
        segment_bytes_(segment_bytes),
        keep_bytes_(keep_bytes),
        latch_(directory.env(), LatchRank::kWalSegments) {}

  uint32_t segment_bytes() const { return segment_bytes_; }
  uint64_t SegmentOf(Lsn lsn) const { return Raw(lsn) / segment_bytes_; }
  uint64_t OffsetOf(Lsn lsn) const { return Raw(lsn) % segment_bytes_; }

  // These three are for start-up, in this order. The valid log lies in [redo, end).
  // Makes sure that the segment which holds `end` is there, with its full length.
  void ProvideEnd(Lsn end);
  // Makes the valid log durable, and changes none of its bytes.
  void Secure(Lsn redo, Lsn end);
  // Leaves nothing readable after it, which holds already after a clean shutdown, and removes the
  // segments that are not needed.
  void DiscardTail(Lsn redo, Lsn end, bool shut_down);

  // Makes sure that the segments for all positions below `end` exist.
  void PrepareUpTo(Lsn end);
  // Renames the segments wholly below `redo` for reuse, until `spare` of them lie ready past the
  // one that holds `end`, and removes the others.
  void Recycle(Lsn redo, Lsn end, uint64_t spare);

  // Reads written log that a Hold covers, up to the end of a segment at most.
  ByteBuffer Read(Lsn from, Lsn to);

 private:
  uint64_t FirstKept(Lsn redo) const { return SegmentOf(redo - std::min(keep_bytes_, Raw(redo))); }
  void Create(uint64_t segment);
  bool IsWhole(uint64_t segment);
  void Rewrite(uint64_t segment, Lsn redo, Lsn end);

  DataDirectory& directory_;
  const uint32_t segment_bytes_;
  const uint64_t keep_bytes_;
  Latch latch_;
  Guarded<std::vector<const Hold*>> holds_{latch_};
  Guarded<uint64_t> oldest_{latch_};
  std::atomic<uint64_t> first_missing_{0};
};

}  // namespace unplug::engine
