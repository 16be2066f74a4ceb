#include "engine/heap/heap_scan.h"

#include <algorithm>

#include "engine/buffer/page_change.h"

namespace unplug::engine {
namespace {

// A table above this share of the pool is read through a ring.
constexpr uint32_t kLargeTableShare = 4;

}  // namespace

HeapScan::HeapScan(const Heap& heap, const Schema& schema, Transaction& txn, uint32_t command,
                   Hints hints)
    : heap_(heap),
      schema_(schema),
      txn_(txn),
      command_(command),
      hints_(hints),
      judge_(heap.env(), heap.transactions()) {
  if (heap.transactions().EnsureSnapshot(txn).replayed) copy_ = std::make_unique<PageBuffer>();
  // After the snapshot, so that any later block holds only rows that it cannot see.
  end_ = heap.file().size();
}

bool HeapScan::Next() {
  const BufferPool& pool = heap_.client().pool();
  if (!ring_ && Raw(end_) > pool.size() / kLargeTableShare) ring_.emplace(pool);
  while (next_visible_ == visible_.size()) {
    pin_.Release();
    if (next_block_ == end_) return false;
    LoadPage(next_block_, ring_ ? &*ring_ : nullptr, 0, UINT16_MAX);
    ++next_block_;
  }
  DecodeNext();
  return true;
}

bool HeapScan::Visit(RowId id) {
  pin_.Release();
  LoadPage(id.block, nullptr, id.slot, id.slot + 1);
  if (visible_.empty()) return false;
  DecodeNext();
  return true;
}

void HeapScan::DecodeNext() {
  if (!DecodeRow(schema_, visible_[next_visible_++].bytes, row_)) {
    throw heap_.file().Corruption(block_, "holds a row that does not match the table's columns");
  }
}

void HeapScan::LoadPage(BlockNumber block, Ring* ring, Slot first, Slot end) {
  visible_.clear();
  next_visible_ = 0;
  block_ = block;
  // No lock keeps a standby from truncating. What it cuts off is empty.
  if (copy_ && block >= heap_.file().size()) return;
  pin_ = heap_.client().Read(heap_.file(), block, ring);
  pin_.Lock(LatchMode::kShared);
  const HeapPage page(copy_ ? MutableBytes(*copy_) : pin_.page());
  if (copy_) {
    CopyInto(*copy_, 0, pin_.page());
    pin_.Release();
  }
  const bool all_visible = page.all_visible();
  if (all_visible) heap_.env().Hit(Probe::kScanTrustsPage);
  const bool sets_hints = hints_ == Hints::kSet && !copy_;
  bool wants_hints = false;
  end = std::min(end, page.slot_count());
  for (Slot slot = first; slot < end; ++slot) {
    if (!page.HasTuple(slot)) continue;
    if (!all_visible) {
      const TupleHeader header = page.Header(slot);
      wants_hints = wants_hints || (sets_hints && judge_.MissingHints(header) != 0);
      if (!judge_.IsVisible(header, txn_, command_)) continue;
    }
    visible_.push_back({slot, page.RowBytes(slot)});
  }
  pin_.Unlock();
  if (wants_hints) SetHints();
}

void HeapScan::SetHints() {
  // Hints are never worth a wait.
  if (!pin_.TryLock(LatchMode::kExclusive)) return;
  if (PrepareForHints(heap_.client().pool(), pin_)) {
    HeapPage page(pin_.page());
    for (Slot slot = 0, count = page.slot_count(); slot < count; ++slot) {
      if (!page.HasTuple(slot)) continue;
      TupleHeader header = page.Header(slot);
      header.flags |= judge_.MissingHints(header);
      page.SetHeader(slot, header);
    }
  }
  pin_.Unlock();
}

}  // namespace unplug::engine
