#include "engine/heap/heap_page.h"

#include <algorithm>

namespace unplug::engine {

bool HeapPage::IsDead(Slot slot) const {
  return slot < slot_count() && Pointer(slot).length == 0 && Pointer(slot).offset == kDeadOffset;
}

Slot HeapPage::NextFreeSlot(Slot from) const {
  const Slot count = slot_count();
  while (from < count && Pointer(from).offset != kUnusedOffset) ++from;
  return from;
}

size_t HeapPage::free_bytes() const {
  if (IsNewPage(page_)) return kEmptyFreeBytes;
  const size_t gap = page_header().upper - page_header().lower;
  return gap > sizeof(LinePointer) ? gap - sizeof(LinePointer) : 0;
}

void HeapPage::Initialise() {
  Zero(page_);
  Store(page_, 0, PageHeader{.lower = sizeof(PageHeader), .upper = kPageBytes});
}

void HeapPage::SetAllVisible(bool value) {
  const uint32_t others = page_header().flags & ~kPageAllVisible;
  Store(page_, offsetof(PageHeader, flags), others | (value ? kPageAllVisible : 0));
}

bool HeapPage::Apply(RecordType type, TxnId txn, Bytes data) {
  if (IsNewPage(page_)) Initialise();
  switch (type) {
    case RecordType::kInsert:
      return Insert(data);
    case RecordType::kDelete:
      return Delete(txn, data);
    case RecordType::kPrune:
      return data.size() % sizeof(Slot) == 0 && Prune(data);
    case RecordType::kFreeSlots:
      return data.size() % sizeof(Slot) == 0 && FreeSlots(data);
    case RecordType::kAllVisible:
      SetAllVisible(true);
      return true;
    default:
      return false;
  }
}

bool HeapPage::Insert(Bytes data) {
  SetAllVisible(false);
  const MutableBytes page = page_;
  PageHeader header = page_header();
  while (data.size() >= sizeof(InsertedTuple)) {
    const auto [slot, length] = Load<InsertedTuple>(data);
    const Bytes rest = data.subspan(sizeof(InsertedTuple));
    const size_t pointer = PointerOffset(slot);
    if (length < sizeof(TupleHeader) || length > rest.size() ||
        header.lower + sizeof(LinePointer) + length > header.upper || pointer > header.lower ||
        (pointer < header.lower && Pointer(slot).offset != kUnusedOffset)) {
      break;
    }
    header.upper -= length;
    if (pointer == header.lower) header.lower += sizeof(LinePointer);
    CopyInto(page, header.upper, rest.first(length));
    Store(page, pointer, LinePointer{header.upper, length});
    data = rest.subspan(length);
  }
  Store(page, 0, header);
  return data.empty();
}

bool HeapPage::Delete(TxnId txn, Bytes data) {
  if (data.size() != sizeof(DeletedTuple)) return false;
  const auto deleted = Load<DeletedTuple>(data);
  const auto slot = static_cast<Slot>(deleted.slot);
  if (!HasTuple(slot)) return false;
  TupleHeader header = Header(slot);
  header.xmax = txn;
  header.cmax = deleted.command;
  header.flags &= static_cast<uint16_t>(~(kXmaxCommitted | kXmaxAborted));
  SetHeader(slot, header);
  SetAllVisible(false);
  return true;
}

bool HeapPage::Prune(Bytes slots) {
  for (size_t offset = 0; offset < slots.size(); offset += sizeof(Slot)) {
    const auto slot = Load<Slot>(slots, offset);
    if (!HasTuple(slot)) return false;
    Store(page_, PointerOffset(slot), LinePointer{kDeadOffset, 0});
  }
  PageBuffer before;
  CopyInto(before, 0, page_);
  PageHeader header = page_header();
  header.upper = kPageBytes;
  for (Slot slot = 0; slot < slot_count(); ++slot) {
    const LinePointer old = Pointer(slot);
    if (old.length == 0) continue;
    header.upper -= old.length;
    CopyInto(page_, header.upper, Slice(Bytes(before), old.offset, old.length));
    Store(page_, PointerOffset(slot), LinePointer{header.upper, old.length});
  }
  Store(page_, 0, header);
  return true;
}

bool HeapPage::FreeSlots(Bytes slots) {
  for (size_t offset = 0; offset < slots.size(); offset += sizeof(Slot)) {
    const auto slot = Load<Slot>(slots, offset);
    if (!IsDead(slot)) return false;
    Store(page_, PointerOffset(slot), LinePointer{kUnusedOffset, 0});
  }
  Slot count = slot_count();
  while (count > 0 && Pointer(count - 1).offset == kUnusedOffset) --count;
  Store(page_, offsetof(PageHeader, lower), static_cast<uint16_t>(PointerOffset(count)));
  return true;
}

}  // namespace unplug::engine
