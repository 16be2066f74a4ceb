// The slotted page of the main fork.
#pragma once

#include "engine/env/env.h"
#include "engine/format/page.h"
#include "engine/format/tuple.h"
#include "engine/format/wal_record.h"
#include "engine/storage/page.h"

namespace unplug::engine {

using Slot = uint16_t;

// The data of an insert record, which is never longer than the page that takes its tuples.
class InsertRecord {
 public:
  void Add(Slot slot, const TupleHeader& header, Bytes row) {
    const size_t length = sizeof(header) + row.size();
    const MutableBytes out = Slice(MutableBytes(room_), size_, sizeof(InsertedTuple) + length);
    size_ += out.size();
    Store(out, 0, InsertedTuple{slot, static_cast<uint16_t>(length)});
    Store(out, sizeof(InsertedTuple), header);
    CopyInto(out, sizeof(InsertedTuple) + sizeof(header), row);
  }
  Bytes data() const { return Bytes(room_).first(size_); }

 private:
  PageBuffer room_;
  size_t size_ = 0;
};

// A view of a locked page. A new page reads as an empty one.
class HeapPage {
 public:
  static constexpr size_t kEmptyFreeBytes = kPageBytes - sizeof(PageHeader) - sizeof(LinePointer);

  explicit HeapPage(MutableBytes page) : page_(page) {}

  Slot slot_count() const {
    if (IsNewPage(page_)) return 0;
    return static_cast<Slot>((page_header().lower - sizeof(PageHeader)) / sizeof(LinePointer));
  }
  bool HasTuple(Slot slot) const { return slot < slot_count() && Pointer(slot).length > 0; }
  bool IsDead(Slot slot) const;
  // Returns the first slot from `from` on that can take a tuple; it may be one past the last.
  Slot NextFreeSlot(Slot from) const;
  // Returns the longest tuple that fits.
  size_t free_bytes() const;

  TupleHeader Header(Slot slot) const { return Load<TupleHeader>(Tuple(slot)); }
  void SetHeader(Slot slot, const TupleHeader& header) { Store(Tuple(slot), 0, header); }
  Bytes RowBytes(Slot slot) const { return Tuple(slot).subspan(sizeof(TupleHeader)); }

  bool all_visible() const { return (page_header().flags & kPageAllVisible) != 0; }

  // Makes it an empty page, whatever it held.
  void Initialise();

  // Applies a heap record's data. The client that writes the record and redo both come here. False
  // if the page is not in a state that the record could have been made for.
  bool Apply(RecordType type, TxnId txn, Bytes data);

 private:
  PageHeader page_header() const { return Load<PageHeader>(page_); }
  static size_t PointerOffset(size_t slot) {
    return sizeof(PageHeader) + slot * sizeof(LinePointer);
  }
  LinePointer Pointer(Slot slot) const { return Load<LinePointer>(page_, PointerOffset(slot)); }
  MutableBytes Tuple(Slot slot) const {
    const LinePointer pointer = Pointer(slot);
    return Slice(page_, pointer.offset, pointer.length);
  }
  void SetAllVisible(bool value);

  bool Insert(Bytes data);
  bool Delete(TxnId txn, Bytes data);
  bool Prune(Bytes slots);
  bool FreeSlots(Bytes slots);

  MutableBytes page_;
};

}  // namespace unplug::engine
