#include "engine/vacuum/vacuum.h"

#include "engine/heap/tuple_visibility.h"
#include "engine/storage/checksum.h"
#include "engine/vacuum/truncation.h"

namespace unplug::engine {
namespace {

class Vacuum {
 public:
  explicit Vacuum(const Heap& heap)
      : heap_(heap),
        judge_(heap.env(), heap.transactions()),
        horizon_(heap.transactions().Horizon()),
        ring_(heap.client().pool()) {}

  void CleanPage(BlockNumber block) {
    Pin pin = heap_.client().Read(heap_.file(), block, &ring_);
    if (pin.TryLockForCleanup()) {
      Prune(pin);
    } else {
      pin.Lock(LatchMode::kExclusive);
    }
    // A new page stays all zeros: its first user initialises it.
    if (!IsNewPage(pin.page())) {
      FreeDeadSlots(pin);
      MarkIfAllVisible(pin);
    }
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    pin.Release();
    heap_.free_space().Record(block, free_bytes);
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
    const ByteBuffer dead = SlotsWhere(page, [&](Slot slot) {
      return page.HasTuple(slot) &&
             judge_.FateOf(page.Header(slot), horizon_) == TupleJudge::Fate::kDead;
    });
    if (dead.empty()) return;
    heap_.env().Hit(Probe::kPruned);
    heap_.Change(pin, RecordType::kPrune, kNoTxn, dead);
  }

  void FreeDeadSlots(const Pin& pin) {
    const HeapPage page(pin.page());
    const ByteBuffer dead = SlotsWhere(page, [&](Slot slot) { return page.IsDead(slot); });
    if (!dead.empty()) heap_.Change(pin, RecordType::kFreeSlots, kNoTxn, dead);
  }

  void MarkIfAllVisible(const Pin& pin) {
    const HeapPage page(pin.page());
    if (page.all_visible()) return;
    const ByteBuffer others = SlotsWhere(page, [&](Slot slot) {
      return page.HasTuple(slot) &&
             judge_.FateOf(page.Header(slot), horizon_) != TupleJudge::Fate::kVisibleToAll;
    });
    if (others.empty()) heap_.Change(pin, RecordType::kAllVisible, kNoTxn, {});
  }

  Heap heap_;
  TupleJudge judge_;
  const TxnId horizon_;
  Ring ring_;
};

void TruncateEmptyTail(const Heap& heap, Vacuum& vacuum, TableLocks::Owner& locks,
                       const std::string& lock_name) {
  BlockNumber size = heap.file().size();
  if (size == BlockNumber{0} || !vacuum.IsEmpty(size - 1)) return;
  if (!locks.TryAcquire(lock_name, TableLockMode::kExclusive)) {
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

void VacuumHeap(const Heap& heap, TableLocks::Owner& locks, const std::string& lock_name,
                const VacuumOptions& options) {
  heap.file().TrimFailedGrowth();
  Vacuum vacuum(heap);
  VisibilityMap visibility = heap.visibility();
  for (BlockNumber block{0}, end = heap.file().size(); block < end; ++block) {
    if (options.skip_all_visible && visibility.IsAllVisible(block)) {
      heap.env().Hit(Probe::kVacuumSkipsPage);
    } else {
      vacuum.CleanPage(block);
    }
  }
  if (options.truncate) TruncateEmptyTail(heap, vacuum, locks, lock_name);
  heap.free_space().Propagate();
}

}  // namespace unplug::engine
