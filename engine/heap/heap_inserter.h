// Finds room for rows, extending the table when there is none.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/heap/heap.h"
#include "engine/heap/row.h"

namespace unplug::engine {

// Lasts for one statement. In bulk it keeps its latest page pinned between calls. Call Finish at
// its end; without that, some free space stays unknown until the next vacuum.
class HeapInserter {
 public:
  enum class Mode : uint8_t {
    kPlain,
    kBulk,        // uses a ring, claims its pages, and keeps those it extends by to itself
    kBulkFrozen,  // only into a relation that its own transaction made
  };

  HeapInserter(const Heap& heap, Transaction& txn, Mode mode);

  // Goes on in another partition, which has a bulk state of its own, and the same buffer pool.
  void SwitchTo(const Heap& heap);
  // Writes one WAL record for each page. Appends the rows' places to `placed`, if given.
  void Insert(const RowBatch& batch, std::vector<RowId>* placed = nullptr);
  void Finish();

 private:
  struct BlockRange {
    BlockNumber first{};
    uint32_t count = 0;
  };
  struct State {
    Heap heap;
    std::optional<BlockNumber> target;  // the page last used
    size_t target_free_bytes = 0;
    BlockRange spare;       // extended for our own later use
    BlockRange for_others;  // extended for waiters, and not in the map yet
    uint32_t extended_so_far = 0;
  };

  bool bulk() const { return mode_ != Mode::kPlain; }
  Ring* ring() { return ring_ ? &*ring_ : nullptr; }
  const Heap& heap() const { return state_->heap; }
  // Returns an exclusively locked page with room for row `next` of the batch.
  Pin LockPageFor(const RowBatch& batch, size_t next);
  std::optional<BlockNumber> NextCandidate(size_t tuple_bytes, bool& tried_last_block);
  Pin Extend(uint32_t pages_needed);
  // Puts rows from `next` on into the page while they fit, and returns the first that did not.
  size_t Fill(const Pin& pin, const RowBatch& batch, size_t next, std::vector<RowId>* placed);

  Transaction& txn_;
  const Mode mode_;
  std::optional<Ring> ring_;
  std::map<RelationId, State> states_;
  State* state_;
  Pin pinned_;
};

}  // namespace unplug::engine
