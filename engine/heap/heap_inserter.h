// Finds room for rows, extending the table when there is none.
#pragma once

#include "engine/heap/heap.h"
#include "engine/heap/row.h"

namespace unplug::engine {

// Lasts for one statement, and holds no pin between calls. Call Finish at its end; without that,
// some free space stays unknown until the next vacuum.
class HeapInserter {
 public:
  enum class Mode : uint8_t {
    kPlain,
    kBulk,        // uses a ring, claims its pages, and keeps those it extends by to itself
    kBulkFrozen,  // only into a relation that its own transaction made
  };

  HeapInserter(const Heap& heap, Transaction& txn, Mode mode);

  // Writes one WAL record for each page. Appends the rows' places to `placed`, if given.
  void Insert(const RowBatch& batch, std::vector<RowId>* placed = nullptr);
  void Finish();

 private:
  struct BlockRange {
    BlockNumber first{};
    uint32_t count = 0;
  };

  bool bulk() const { return mode_ != Mode::kPlain; }
  Ring* ring() { return ring_ ? &*ring_ : nullptr; }
  // An exclusively locked page with room for row `next` of the batch.
  Pin LockPageFor(const RowBatch& batch, size_t next);
  std::optional<BlockNumber> NextCandidate(size_t tuple_bytes, bool& tried_last_block);
  Pin Extend(uint32_t pages_needed);
  // Puts rows from `next` on into the page while they fit, and returns the first that did not.
  size_t Fill(const Pin& pin, const RowBatch& batch, size_t next, std::vector<RowId>* placed);
  void Offer(BlockRange& range);

  Heap heap_;
  Transaction& txn_;
  const Mode mode_;
  FreeSpaceMap free_space_;
  std::optional<Ring> ring_;
  std::optional<BlockNumber> target_;  // the page last used
  size_t target_free_bytes_ = 0;
  BlockRange spare_;       // extended for our own later use
  BlockRange for_others_;  // extended for waiters, and not in the map yet
  uint32_t extended_so_far_ = 0;
  ByteBuffer record_data_;
};

}  // namespace unplug::engine
