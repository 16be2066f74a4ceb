#include "engine/vm/visibility_map.h"

#include "engine/storage/page.h"

namespace unplug::engine {

VisibilityMap::VisibilityMap(BufferClient& client, Relation& relation)
    : client_(client),
      file_(relation.fork(Fork::kVisibility)),
      bits_(client.pool().geometry().visibility_bits) {}

uint32_t VisibilityMap::BitOf(BlockNumber heap_block) const {
  const uint32_t gap = client_.pool().geometry().visibility_gap;
  return Raw(heap_block) % bits_ * (gap + 1) + gap;
}

bool VisibilityMap::IsAllVisible(BlockNumber heap_block) {
  const BlockNumber block{Raw(heap_block) / bits_};
  if (block >= file_.size()) return false;
  Pin pin = client_.Read(file_, block);
  pin.Lock(LatchMode::kShared);
  const uint32_t bit = BitOf(heap_block);
  return (Load<uint8_t>(pin.page(), sizeof(PageHeader) + bit / 8) >> (bit % 8) & 1) != 0;
}

Pin VisibilityMap::Lock(BlockNumber heap_block) {
  const BlockNumber block{Raw(heap_block) / bits_};
  client_.ExtendTo(file_, block + 1);
  Pin pin = client_.Read(file_, block);
  pin.Lock(LatchMode::kExclusive);
  return pin;
}

void VisibilityMap::Edit(PageChange* change, const Pin& page, const VisibilityChange& edit) const {
  if (change != nullptr) Append(change->Add(page), BytesOf(edit));
  const bool applied = Apply(client_.pool().geometry(), BytesOf(edit), page.page());
  ENGINE_ASSERT(applied);
}

void VisibilityMap::Set(PageChange& change, const Pin& page, BlockNumber heap_block) const {
  Edit(&change, page, {BitOf(heap_block), 1, 1});
}

void VisibilityMap::Clear(PageChange& change, const Pin& page, BlockNumber heap_block) const {
  client_.env().Hit(Probe::kVisibilityCleared);
  // Outside the heap's record, a crash could keep the heap's change and leave the bit set.
  const bool unlogged = client_.env().HasBug(Bug::kVmClearedLate);
  if (unlogged) page.MarkDirty();
  Edit(unlogged ? nullptr : &change, page, {BitOf(heap_block), 1, 0});
}

void VisibilityMap::ClearFrom(PageChange& change, const Pin& page, BlockNumber heap_block) const {
  const uint32_t first = BitOf(heap_block);
  // Unless it is logged and written, the old bits come back, and speak for the heap's next pages.
  const bool lost = client_.env().HasBug(Bug::kMapTruncationLost);
  Edit(lost ? nullptr : &change, page,
       {first, VisibilitySpan(client_.pool().geometry()) - first, 0});
}

bool VisibilityMap::NeedsTrimming(BlockNumber heap_blocks) const {
  return Raw(heap_blocks) % bits_ != 0 && Raw(heap_blocks) / bits_ < Raw(file_.size());
}

BlockNumber VisibilityMap::SizeFor(const Geometry& geometry, BlockNumber heap_blocks) {
  const uint64_t bits = geometry.visibility_bits;
  return static_cast<BlockNumber>((Raw(heap_blocks) + bits - 1) / bits);
}

bool VisibilityMap::Apply(const Geometry& geometry, Bytes data, MutableBytes page) {
  if (data.size() != sizeof(VisibilityChange)) return false;
  const auto edit = Load<VisibilityChange>(data);
  if (uint64_t{edit.first_bit} + edit.bit_count > VisibilitySpan(geometry)) return false;
  if (IsNewPage(page)) {
    const auto used =
        static_cast<uint16_t>(sizeof(PageHeader) + (VisibilitySpan(geometry) + 7) / 8);
    Store(page, 0, PageHeader{.lower = used, .upper = kPageBytes});
  }
  for (uint32_t bit = edit.first_bit; bit < edit.first_bit + edit.bit_count; ++bit) {
    uint8_t& byte = page[sizeof(PageHeader) + bit / 8];
    const uint32_t mask = 1U << (bit % 8);
    byte = static_cast<uint8_t>(edit.value != 0 ? byte | mask : byte & ~mask);
  }
  return true;
}

}  // namespace unplug::engine
