#include "engine/heap/heap_scan.h"

namespace unplug::engine {
namespace {

// A table above this share of the pool is read through a ring.
constexpr uint32_t kLargeTableShare = 4;

}  // namespace

HeapScan::HeapScan(const Heap& heap, const Schema& schema, Transaction& txn, Hints hints)
    : heap_(heap),
      schema_(schema),
      txn_(txn),
      hints_(hints),
      judge_(heap.env(), heap.transactions()) {
  if (txn.command == UINT32_MAX) {
    throw Error(ErrorCode::kLimit, "a transaction cannot hold more than {} scans", UINT32_MAX);
  }
  command_ = ++txn.command;
  heap.transactions().EnsureSnapshot(txn);
  // After the snapshot, so that any later block holds only rows that it cannot see.
  end_ = heap.file().size();
  const BufferPool& pool = heap.client().pool();
  if (Raw(end_) > pool.size() / kLargeTableShare) ring_.emplace(pool);
}

bool HeapScan::Next() {
  while (next_visible_ == visible_.size()) {
    pin_.Release();
    if (next_block_ == end_) return false;
    LoadPage(next_block_);
    ++next_block_;
  }
  if (!DecodeRow(schema_, visible_[next_visible_++].bytes, row_)) {
    throw pin_.Corruption("holds a row that does not match the table's columns");
  }
  return true;
}

void HeapScan::LoadPage(BlockNumber block) {
  visible_.clear();
  next_visible_ = 0;
  pin_ = heap_.client().Read(heap_.file(), block, ring_ ? &*ring_ : nullptr);
  pin_.Lock(LatchMode::kShared);
  const HeapPage page(pin_.page());
  const bool all_visible = page.all_visible();
  if (all_visible) heap_.env().Hit(Probe::kScanTrustsPage);
  bool wants_hints = false;
  for (Slot slot = 0, count = page.slot_count(); slot < count; ++slot) {
    if (!page.HasTuple(slot)) continue;
    if (!all_visible) {
      const TupleHeader header = page.Header(slot);
      wants_hints = wants_hints || (hints_ == Hints::kSet && judge_.MissingHints(header) != 0);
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
