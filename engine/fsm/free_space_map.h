// Roughly how much room each heap page has.
#pragma once

#include <optional>

#include "engine/buffer/buffer_client.h"

namespace unplug::engine {

// One client's view of a relation's map. The map is only ever a hint: it is not logged, it may be
// stale or damaged in any way, and whoever follows it checks the heap page. No call may be made
// while holding a content lock.
class FreeSpaceMap {
 public:
  FreeSpaceMap(BufferClient& client, Relation& relation);

  // Returns an existing block that is believed to have `bytes` free.
  std::optional<BlockNumber> Search(size_t bytes) { return Find(bytes, false); }
  // Does the same, and marks the block as full so that others skip it, until it is recorded again.
  std::optional<BlockNumber> Claim(size_t bytes) { return Find(bytes, true); }

  // Changes only the bottom level: searches may miss new space until the next Propagate.
  void Record(BlockNumber block, size_t free_bytes);
  // Records the same for many blocks, with one visit to each map page, and at all levels.
  void RecordRange(BlockNumber first, uint32_t count, size_t free_bytes);

  // Rebuilds every page from the bottom level, and forgets the blocks past the end of the heap.
  void Propagate();

  // Returns the size of a map that covers this many heap blocks.
  static BlockNumber SizeFor(const Geometry& geometry, BlockNumber heap_blocks);

 private:
  struct Address {
    uint32_t level;  // 0 at the bottom
    uint64_t index;  // among the pages of that level
  };

  static uint64_t BlockOf(uint32_t leaves, Address address);
  bool Covers(BlockNumber block) const;
  bool Exists(Address address) const { return BlockOf(leaves_, address) < Raw(file_.size()); }
  // Runs `edit` on the page under its exclusive lock, extending the map to it if need be. Returns
  // the page's root afterwards.
  template <typename Edit>
  uint8_t EditPage(Address address, const Edit& edit);
  uint8_t SetInParent(Address child, uint8_t value);
  std::optional<BlockNumber> Find(size_t bytes, bool claim);
  uint8_t PropagateBelow(Address address);

  BufferClient& client_;
  ForkFile& heap_;
  ForkFile& file_;
  const uint32_t leaves_;
};

}  // namespace unplug::engine
