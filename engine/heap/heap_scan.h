// Reads the rows of a table that a snapshot sees.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/heap/heap.h"
#include "engine/heap/row.h"
#include "engine/heap/tuple_visibility.h"

namespace unplug::engine {

// Decides visibility a page at a time, then hands out that page's rows under its pin alone, which
// it holds between calls. On a standby it reads from a copy instead, and holds no pin. Must be
// destroyed before the transaction ends.
class HeapScan {
 public:
  enum class Hints : uint8_t { kSet, kLeave };

  // Sees none of what its transaction writes from `command` on.
  HeapScan(const Heap& heap, const Schema& schema, Transaction& txn, uint32_t command, Hints hints);

  // Moves to the next row. False at the end.
  bool Next();
  // Moves to the row in this place, instead of the next. False if the snapshot sees none there.
  bool Visit(RowId id);

  // Both are valid until the next move.
  const Row& row() const { return row_; }
  Bytes row_bytes() const { return visible_[next_visible_ - 1].bytes; }
  RowId row_id() const { return {block_, visible_[next_visible_ - 1].slot}; }

 private:
  struct VisibleRow {
    Slot slot;
    Bytes bytes;
  };

  // Looks at the slots in [first, end).
  void LoadPage(BlockNumber block, Ring* ring, Slot first, Slot end);
  void SetHints();
  void DecodeNext();

  Heap heap_;
  const Schema& schema_;
  const Transaction& txn_;
  const uint32_t command_;
  const Hints hints_;
  TupleJudge judge_;
  BlockNumber block_{};
  BlockNumber next_block_{};
  BlockNumber end_{};
  std::optional<Ring> ring_;
  Pin pin_;
  std::unique_ptr<PageBuffer> copy_;
  std::vector<VisibleRow> visible_;
  size_t next_visible_ = 0;
  Row row_;
};

}  // namespace unplug::engine
