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

}  // namespace

HeapInserter::HeapInserter(const Heap& heap, Transaction& txn, Mode mode)
    : heap_(heap), txn_(txn), mode_(mode), free_space_(heap.free_space()) {
  if (bulk()) ring_.emplace(heap.client().pool());
}

void HeapInserter::Insert(const RowBatch& batch, std::vector<RowId>* placed) {
  for (size_t next = 0; next < batch.size();) {
    heap_.transactions().EnsureId(txn_);
    {
      const Pin pin = LockPageFor(batch, next);
      next = Fill(pin, batch, next, placed);
      target_ = pin.block();
      target_free_bytes_ = HeapPage(pin.page()).free_bytes();
    }
    Offer(for_others_);
  }
}

void HeapInserter::Finish() {
  if (bulk() && target_) free_space_.Record(*target_, target_free_bytes_);
  Offer(spare_);
}

void HeapInserter::Offer(BlockRange& range) {
  const BlockRange offered = std::exchange(range, {});
  free_space_.RecordRange(offered.first, offered.count, HeapPage::kEmptyFreeBytes);
}

std::optional<BlockNumber> HeapInserter::NextCandidate(size_t tuple_bytes, bool& tried_last_block) {
  if (const std::optional<BlockNumber> target = std::exchange(target_, std::nullopt)) {
    if (target_free_bytes_ >= tuple_bytes) return target;
    free_space_.Record(*target, target_free_bytes_);
    // Our own page is as likely as not the last one.
    tried_last_block = true;
  }
  if (spare_.count > 0) {
    heap_.env().Hit(Probe::kSparePageUsed);
    --spare_.count;
    return std::exchange(spare_.first, spare_.first + 1);
  }
  if (const auto block = bulk() ? free_space_.Claim(tuple_bytes) : free_space_.Search(tuple_bytes))
    return block;
  // The newest page is seldom in the map. Without this, each statement would start its own.
  const BlockNumber size = heap_.file().size();
  if (size == BlockNumber{0} || std::exchange(tried_last_block, true)) return std::nullopt;
  return size - 1;
}

Pin HeapInserter::LockPageFor(const RowBatch& batch, size_t next) {
  const size_t tuple_bytes = TupleBytes(batch[next]);
  bool tried_last_block = false;
  for (int attempt = 0; attempt < kMaxCandidates || spare_.count > 0; ++attempt) {
    const std::optional<BlockNumber> block = NextCandidate(tuple_bytes, tried_last_block);
    if (!block) break;
    Pin pin = heap_.client().Read(heap_.file(), *block, ring());
    pin.Lock(LatchMode::kExclusive);
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    if (free_bytes >= tuple_bytes) return pin;
    pin.Release();
    free_space_.Record(*block, free_bytes);
  }
  return Extend(PagesNeeded(batch, next));
}

Pin HeapInserter::Extend(uint32_t pages_needed) {
  const uint32_t waiters = std::min(heap_.file().extension_waiters().load(), kMaxExtensionBlocks);
  // A bulk insert never asks for less than it has had, or a steady load would go back and forth
  // between fallocate and zero writes, which some file systems make very slow.
  const uint32_t for_us = std::max(pages_needed, bulk() ? extended_so_far_ : 0);
  const uint32_t wanted = std::max(for_us, pages_needed * (1 + waiters));
  auto [pin, count] = heap_.client().ExtendBy(heap_.file(), wanted, ring());
  if (count > for_us) heap_.env().Hit(Probe::kWaiterEnlargesExtension);
  extended_so_far_ = std::min(extended_so_far_ + count, kMaxExtensionBlocks);

  const uint32_t kept = std::min(count, for_us);
  spare_ = {pin.block() + 1, kept - 1};
  for_others_ = {pin.block() + kept, count - kept};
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
  record_data_.clear();
  Slot slot = page.NextFreeSlot(0);
  if (slot < page.slot_count()) heap_.env().Hit(Probe::kSlotReused);
  for (size_t room = page.free_bytes(); next < batch.size() && TupleBytes(batch[next]) <= room;
       ++next) {
    const size_t bytes = TupleBytes(batch[next]);
    Append(record_data_, BytesOf(InsertedTuple{slot, static_cast<uint16_t>(bytes)}));
    Append(record_data_, BytesOf(header));
    Append(record_data_, batch[next]);
    if (placed != nullptr) placed->push_back({pin.block(), slot});
    room -= std::min(room, bytes + sizeof(LinePointer));
    slot = page.NextFreeSlot(slot + 1);
  }
  ENGINE_ASSERT(!record_data_.empty());
  heap_.Change(pin, RecordType::kInsert, txn_.id, record_data_);
  return next;
}

}  // namespace unplug::engine
