// Reads the rows of a table that a snapshot sees.
#pragma once

#include "engine/heap/heap.h"
#include "engine/heap/row.h"
#include "engine/heap/tuple_visibility.h"

namespace unplug::engine {

// Decides visibility a page at a time, then hands out that page's rows under its pin alone, which
// it holds between calls. Sees none of what its transaction writes after the scan began. Must be
// destroyed before the transaction ends.
class HeapScan {
 public:
  enum class Hints : uint8_t { kSet, kLeave };

  HeapScan(const Heap& heap, const Schema& schema, Transaction& txn, Hints hints = Hints::kSet);

  // Moves to the next row. False at the end.
  bool Next();

  // Its text is valid until the next call of Next.
  const Row& row() const { return row_; }
  RowId row_id() const { return {pin_.block(), visible_[next_visible_ - 1].slot}; }

 private:
  struct VisibleRow {
    Slot slot;
    Bytes bytes;
  };

  void LoadPage(BlockNumber block);
  void SetHints();

  Heap heap_;
  const Schema& schema_;
  const Transaction& txn_;
  const Hints hints_;
  uint32_t command_ = 0;
  TupleJudge judge_;
  BlockNumber next_block_{};
  BlockNumber end_{};
  std::optional<Ring> ring_;
  Pin pin_;
  std::vector<VisibleRow> visible_;
  size_t next_visible_ = 0;
  Row row_;
};

}  // namespace unplug::engine
