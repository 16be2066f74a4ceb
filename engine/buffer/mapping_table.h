// Finds the buffer that holds a page.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "engine/buffer/pin.h"

namespace unplug::engine {

// A hash table chained through the buffers and split into partitions. No call holds more than one
// partition's latch, and none waits or does I/O under it.
class MappingTable {
 public:
  MappingTable(Env& env, uint32_t buffer_count);

  // Pins the page's buffer, which may not be valid yet. Empty if there is none.
  Pin Find(Holdings& holdings, const BufferTag& tag, uint32_t max_usage);

  // Maps `victim`, an unmapped buffer, to the page and takes over its pin. If the page has a buffer
  // by now, pins that one instead and leaves `victim` alone.
  Pin Insert(Holdings& holdings, const BufferTag& tag, Pin& victim, uint32_t max_usage);

  // Unmaps a pinned victim, unless it has been pinned again or dirtied.
  bool TryUnmap(const Pin& victim);

  // Unmaps all buffers whose tag matches, dirty or not. The caller keeps out all who could use
  // those pages; pins that only write or evict one are waited for.
  void DiscardIf(const std::function<bool(const BufferTag&)>& matches);

 private:
  size_t BucketOf(const BufferTag& tag) const;
  Latch& LatchOf(size_t bucket) { return partitions_[bucket % partitions_.size()]; }
  // Returns the start of a chain, for one who holds its latch in at least this mode.
  Buffer*& Head(size_t bucket, LatchMode mode);
  Pin PinInBucket(Holdings& holdings, size_t bucket, const BufferTag& tag, uint32_t max_usage);
  void Unlink(size_t bucket, Buffer& buffer);

  Env& env_;
  std::vector<Buffer*> buckets_;
  std::deque<Latch> partitions_;
};

}  // namespace unplug::engine
