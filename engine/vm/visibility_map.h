// One bit for each heap page: set if every transaction can see all of its tuples.
#pragma once

#include "engine/buffer/page_change.h"

namespace unplug::engine {

// One client's view of a relation's map. A bit changes in the same WAL record as the flag in the
// heap page's header, so the two always agree. Lock the heap page first, then the map page.
class VisibilityMap {
 public:
  VisibilityMap(BufferClient& client, Relation& relation);

  // Whether the map says that the page is all visible. The answer can be out of date unless the
  // heap page is locked.
  bool IsAllVisible(BlockNumber heap_block);

  // Pins and exclusively locks the page that holds a block's bit, extending the map if need be.
  Pin Lock(BlockNumber heap_block);

  // These take the page from Lock, and make their edit part of `change`.
  void Set(PageChange& change, const Pin& page, BlockNumber heap_block) const;
  void Clear(PageChange& change, const Pin& page, BlockNumber heap_block) const;
  // Clears the block's bit and all later ones on the page.
  void ClearFrom(PageChange& change, const Pin& page, BlockNumber heap_block) const;

  // Whether cutting the heap to this size would leave bits of lost blocks in the map's last page.
  bool NeedsTrimming(BlockNumber heap_blocks) const;

  // Returns the size of a map that covers this many heap blocks.
  static BlockNumber SizeFor(const Geometry& geometry, BlockNumber heap_blocks);

  // Applies a record's data to a map page, which may be new. False if the data is malformed.
  static bool Apply(const Geometry& geometry, Bytes data, MutableBytes page);

 private:
  // Returns the place of the block's bit in its page, counted from the end of the header.
  uint32_t BitOf(BlockNumber heap_block) const;
  void Edit(PageChange* change, const Pin& page, const VisibilityChange& edit) const;

  BufferClient& client_;
  ForkFile& file_;
  const uint32_t bits_;
};

}  // namespace unplug::engine
