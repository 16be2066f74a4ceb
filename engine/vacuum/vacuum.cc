#include "engine/vacuum/vacuum.h"

#include <algorithm>

#include "engine/heap/tuple_visibility.h"
#include "engine/storage/page.h"
#include "engine/vacuum/truncation.h"

namespace unplug::engine {
namespace {

class Vacuum {
 public:
  Vacuum(const Heap& heap, const std::vector<Btree>& indexes)
      : heap_(heap),
        indexes_(indexes),
        judge_(heap.env(), heap.transactions()),
        horizon_(heap.transactions().Horizon()),
        ring_(heap.client().pool(), IoContext::kVacuum) {}

  size_t dead_rows() const { return dead_.size(); }

  void CleanPage(BlockNumber block) {
    Pin pin = heap_.client().Read(heap_.file(), block, &ring_);
    if (pin.TryLockForCleanup()) {
      Prune(pin);
    } else {
      pin.Lock(LatchMode::kExclusive);
    }
    // A line pointer may be used again only once no index leads to it.
    const HeapPage page(pin.page());
    const size_t before = dead_.size();
    for (Slot slot = 0; !indexes_.empty() && slot < page.slot_count(); ++slot) {
      if (page.IsDead(slot)) dead_.push_back({block, slot});
    }
    if (dead_.size() == before) FinishPage(std::move(pin));
  }

  // Nobody else prunes, so the pages then have no dead line pointers but those that were noted.
  void CleanIndexes() {
    for (const Btree& index : indexes_)
      index.Vacuum([&](RowId row) { return std::ranges::binary_search(dead_, row); });
    for (size_t i = 0; i < dead_.size(); ++i) {
      if (i > 0 && dead_[i].block == dead_[i - 1].block) continue;
      Pin pin = heap_.client().Read(heap_.file(), dead_[i].block, &ring_);
      pin.Lock(LatchMode::kExclusive);
      FinishPage(std::move(pin));
    }
    dead_.clear();
  }

  bool IsEmpty(BlockNumber block) {
    Pin pin = heap_.client().Read(heap_.file(), block, &ring_);
    pin.Lock(LatchMode::kShared);
    return HeapPage(pin.page()).slot_count() == 0;
  }

 private:
  template <typename Predicate>
  static ByteBuffer SlotsWhere(const HeapPage& page, const Predicate& predicate) {
    ByteBuffer slots;
    for (Slot slot = 0; slot < page.slot_count(); ++slot) {
      if (predicate(slot)) Append(slots, BytesOf(slot));
    }
    return slots;
  }

  void Prune(const Pin& pin) {
    const HeapPage page(pin.page());
    TxnId newest_deleter = kNoTxn;
    const ByteBuffer dead = SlotsWhere(page, [&](Slot slot) {
      if (!page.HasTuple(slot) ||
          judge_.FateOf(page.Header(slot), horizon_) != TupleJudge::Fate::kDead)
        return false;
      newest_deleter = std::max(newest_deleter, TxnId{page.Header(slot).xmax});
      return true;
    });
    if (dead.empty()) return;
    heap_.env().Hit(Probe::kPruned);
    heap_.Change(pin, RecordType::kPrune, newest_deleter, dead);
  }

  void FinishPage(Pin pin) {
    // A new page stays all zeros: its first user initialises it.
    if (!IsNewPage(pin.page())) {
      FreeDeadSlots(pin);
      MarkIfAllVisible(pin);
    }
    const BlockNumber block = pin.block();
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    pin.Release();
    heap_.free_space().Record(block, free_bytes);
  }

  void FreeDeadSlots(const Pin& pin) {
    const HeapPage page(pin.page());
    const ByteBuffer dead = SlotsWhere(page, [&](Slot slot) { return page.IsDead(slot); });
    if (!dead.empty()) heap_.Change(pin, RecordType::kFreeSlots, kNoTxn, dead);
  }

  void MarkIfAllVisible(const Pin& pin) {
    const HeapPage page(pin.page());
    if (page.all_visible()) return;
    TxnId newest_inserter = kNoTxn;
    for (Slot slot = 0; slot < page.slot_count(); ++slot) {
      if (!page.HasTuple(slot)) continue;
      if (judge_.FateOf(page.Header(slot), horizon_) != TupleJudge::Fate::kVisibleToAll) return;
      newest_inserter = std::max(newest_inserter, TxnId{page.Header(slot).xmin});
    }
    heap_.Change(pin, RecordType::kAllVisible, newest_inserter, {});
  }

  Heap heap_;
  const std::vector<Btree>& indexes_;
  TupleJudge judge_;
  const TxnId horizon_;
  Ring ring_;
  std::vector<RowId> dead_;  // sorted
};

void TruncateEmptyTail(const Heap& heap, Vacuum& vacuum, const TruncationLocks& truncation) {
  BlockNumber size = heap.file().size();
  if (size == BlockNumber{0} || !vacuum.IsEmpty(size - 1)) return;
  const LatchGuard no_seeding = LatchGuard::Try(truncation.latch, LatchMode::kShared);
  if (!no_seeding || !truncation.locks.TryAcquire(truncation.name, TableLockMode::kExclusive)) {
    heap.env().Hit(Probe::kTruncationGivesUp);
    return;
  }
  // Look again: others could insert and extend until the lock was ours.
  size = heap.file().size();
  BlockNumber keep = size;
  while (keep > BlockNumber{0} && vacuum.IsEmpty(keep - 1)) keep = keep - 1;
  if (keep < size) TruncateHeap(heap, keep);
}

}  // namespace

void VacuumHeap(const Heap& heap, const std::vector<Btree>& indexes,
                const TruncationLocks& truncation, const VacuumOptions& options) {
  heap.file().TrimFailedGrowth();
  Vacuum vacuum(heap, indexes);
  VisibilityMap visibility = heap.visibility();
  for (BlockNumber block{0}, end = heap.file().size(); block < end; ++block) {
    if (options.skip_all_visible && visibility.IsAllVisible(block)) {
      heap.env().Hit(Probe::kVacuumSkipsPage);
    } else {
      vacuum.CleanPage(block);
    }
    if (vacuum.dead_rows() >= options.dead_rows_at_once) vacuum.CleanIndexes();
  }
  vacuum.CleanIndexes();
  if (options.truncate) TruncateEmptyTail(heap, vacuum, truncation);
  heap.free_space().Propagate();
}

}  // namespace unplug::engine
