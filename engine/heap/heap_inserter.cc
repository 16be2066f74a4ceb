#include "engine/heap/heap_inserter.h"

#include <algorithm>

namespace unplug::engine {
namespace {

// After this many pages that turned out too full, extending is the better bet.
constexpr int kMaxCandidates = 64;

size_t TupleBytes(Bytes row) { return sizeof(TupleHeader) + row.size(); }

uint32_t PagesNeeded(const RowBatch& batch, size_t next) {
  uint32_t pages = 0;
  size_t room = 0;
  for (; next < batch.size() && pages < kMaxExtensionBlocks; ++next) {
    const size_t bytes = TupleBytes(batch[next]) + sizeof(LinePointer);
    if (bytes > room) {
      ++pages;
      room = kPageBytes - sizeof(PageHeader);
    }
    room -= bytes;
  }
  return pages;
}

template <typename Range>
void Offer(const Heap& heap, Range& range) {
  const Range offered = std::exchange(range, {});
  heap.free_space().RecordRange(offered.first, offered.count, HeapPage::kEmptyFreeBytes);
}

}  // namespace

HeapInserter::HeapInserter(const Heap& heap, Transaction& txn, Mode mode)
    : txn_(txn),
      mode_(mode),
      state_(&states_.emplace(heap.relation().id(), State{heap}).first->second) {
  if (bulk()) ring_.emplace(heap.client().pool(), IoContext::kBulkWrite);
}

void HeapInserter::SwitchTo(const Heap& heap) {
  State& next = states_.emplace(heap.relation().id(), State{heap}).first->second;
  if (&next == state_) return;
  Env& env = heap.env();
  if (bulk() && state_->target) env.Hit(Probe::kPartitionSwitch);
  // The pinned page and the spare blocks belong to the partition that we leave.
  if (!env.HasBug(Bug::kPinCrossesPartitions)) pinned_.Release();
  if (env.HasBug(Bug::kBulkStateCrossesPartitions)) std::swap(next.spare, state_->spare);
  state_ = &next;
}

void HeapInserter::Insert(const RowBatch& batch, std::vector<RowId>* placed) {
  for (size_t next = 0; next < batch.size();) {
    heap().transactions().EnsureId(txn_);
    Pin pin = LockPageFor(batch, next);
    next = Fill(pin, batch, next, placed);
    state_->target = pin.block();
    state_->target_free_bytes = HeapPage(pin.page()).free_bytes();
    pin.Unlock();
    if (bulk() && next == batch.size()) {
      pinned_ = std::move(pin);
    } else {
      pin.Release();
    }
    Offer(heap(), state_->for_others);
  }
}

void HeapInserter::Finish() {
  pinned_.Release();
  for (auto& [id, state] : states_) {
    if (bulk() && state.target)
      state.heap.free_space().Record(*state.target, state.target_free_bytes);
    Offer(state.heap, state.spare);
  }
}

std::optional<BlockNumber> HeapInserter::NextCandidate(size_t tuple_bytes, bool& tried_last_block) {
  FreeSpaceMap free_space = heap().free_space();
  if (const std::optional<BlockNumber> target = std::exchange(state_->target, std::nullopt)) {
    if (state_->target_free_bytes >= tuple_bytes) return target;
    free_space.Record(*target, state_->target_free_bytes);
    // Our own page is as likely as not the last one.
    tried_last_block = true;
  }
  if (BlockRange& spare = state_->spare; spare.count > 0) {
    heap().env().Hit(Probe::kSparePageUsed);
    --spare.count;
    return std::exchange(spare.first, spare.first + 1);
  }
  if (const auto block = bulk() ? free_space.Claim(tuple_bytes) : free_space.Search(tuple_bytes))
    return block;
  // The newest page is seldom in the map. Without this, each statement would start its own.
  const BlockNumber size = heap().file().size();
  if (size == BlockNumber{0} || std::exchange(tried_last_block, true)) return std::nullopt;
  return size - 1;
}

Pin HeapInserter::LockPageFor(const RowBatch& batch, size_t next) {
  const size_t tuple_bytes = TupleBytes(batch[next]);
  if (Pin pin = std::move(pinned_)) {
    heap().env().Hit(Probe::kBulkPinReused);
    pin.Lock(LatchMode::kExclusive);
    state_->target_free_bytes = HeapPage(pin.page()).free_bytes();
    if (state_->target_free_bytes >= tuple_bytes) return pin;
  }
  bool tried_last_block = false;
  for (int attempt = 0; attempt < kMaxCandidates || state_->spare.count > 0; ++attempt) {
    const std::optional<BlockNumber> block = NextCandidate(tuple_bytes, tried_last_block);
    if (!block) break;
    Pin pin = heap().client().Read(heap().file(), *block, ring());
    pin.Lock(LatchMode::kExclusive);
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    if (free_bytes >= tuple_bytes) return pin;
    pin.Release();
    heap().free_space().Record(*block, free_bytes);
  }
  return Extend(PagesNeeded(batch, next));
}

Pin HeapInserter::Extend(uint32_t pages_needed) {
  const uint32_t waiters = std::min(heap().file().extension_waiters().load(), kMaxExtensionBlocks);
  // A bulk insert never asks for less than it has had, or a steady load would go back and forth
  // between fallocate and zero writes, which some file systems make very slow.
  const uint32_t for_us = std::max(pages_needed, bulk() ? state_->extended_so_far : 0);
  const uint32_t wanted = std::max(for_us, pages_needed * (1 + waiters));
  auto [pin, count] = heap().client().ExtendBy(heap().file(), wanted, ring());
  if (count > for_us) heap().env().Hit(Probe::kWaiterEnlargesExtension);
  state_->extended_so_far = std::min(state_->extended_so_far + count, kMaxExtensionBlocks);

  const uint32_t kept = std::min(count, for_us);
  state_->spare = {pin.block() + 1, kept - 1};
  state_->for_others = {pin.block() + kept, count - kept};
  // An empty page may be written as zeros, so this needs no record of its own.
  Zero(pin.page());
  return std::move(pin);
}

size_t HeapInserter::Fill(const Pin& pin, const RowBatch& batch, size_t next,
                          std::vector<RowId>* placed) {
  const HeapPage page(pin.page());
  const TupleHeader header{.xmin = txn_.id,
                           .cmin = txn_.command,
                           .flags = mode_ == Mode::kBulkFrozen ? kFrozen : uint16_t{0}};
  InsertRecord record;
  const Slot slot_count = page.slot_count();
  Slot slot = page.NextFreeSlot(0);
  if (slot < slot_count) heap().env().Hit(Probe::kSlotReused);
  for (size_t room = page.free_bytes(); next < batch.size() && TupleBytes(batch[next]) <= room;
       ++next) {
    const Bytes row = batch[next];
    record.Add(slot, header, row);
    if (placed != nullptr) placed->push_back({pin.block(), slot});
    room -= std::min(room, TupleBytes(row) + sizeof(LinePointer));
    if (++slot < slot_count) slot = page.NextFreeSlot(slot);
  }
  ENGINE_ASSERT(!record.data().empty());
  heap().Change(pin, RecordType::kInsert, txn_.id, record.data());
  return next;
}

}  // namespace unplug::engine
