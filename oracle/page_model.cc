#include "oracle/page_model.h"

#include <fmt/format.h>

#include <algorithm>

#include "oracle/data_files.h"

namespace unplug::oracle {
namespace {

using Item = PageModel::Item;

void TrimZeros(ByteBuffer& bits) {
  while (!bits.empty() && bits.back() == 0) bits.pop_back();
}

Item TupleItem(Bytes tuple) {
  return {Item::State::kTuple, Load<TupleHeader>(tuple), tuple.subspan(sizeof(TupleHeader))};
}

PageHeader SoundHeader(const PageId& id, Bytes page) {
  const PageHeader header =
      page.size() >= sizeof(PageHeader) ? Load<PageHeader>(page) : PageHeader{};
  if (header.lower < sizeof(PageHeader) || header.lower > header.upper ||
      header.upper > kPageBytes || header.flags > kPageOfIndex) {
    throw Violation("bad-page", "{} has an unsound header", Describe(id));
  }
  return header;
}

using Extents = std::vector<std::pair<size_t, size_t>>;

bool Overlap(Extents extents) {
  // They mostly lie one below the other.
  if (std::ranges::adjacent_find(extents, [](auto a, auto b) { return a.first < b.second; }) ==
      extents.end())
    return false;
  std::ranges::sort(extents);
  return std::ranges::adjacent_find(extents, [](auto a, auto b) { return a.second > b.first; }) !=
         extents.end();
}

void ParseIndex(const PageId& id, const PageHeader& header, Bytes front, Bytes back,
                PageModel& page) {
  if (front.size() <= sizeof(IndexHeader))
    throw Violation("bad-page", "{} has no high key", Describe(id));
  page.index = Load<IndexHeader>(front);
  const size_t least = page.index->level == 0 ? kRowIdBytes : sizeof(BlockNumber);
  Extents extents;
  extents.reserve(front.size() / sizeof(LinePointer));
  page.entries.reserve(extents.capacity());
  for (size_t at = sizeof(IndexHeader); at < front.size(); at += sizeof(LinePointer)) {
    const auto [offset, length] = Load<LinePointer>(front, at);
    if (offset < header.upper || size_t{offset} + length > kPageBytes ||
        (!page.entries.empty() && length < least)) {
      throw Violation("bad-page", "entry {} of {} is out of bounds", page.entries.size(),
                      Describe(id));
    }
    page.entries.emplace_back(AsText(back.subspan(offset - header.upper, length)));
    if (length > 0) extents.emplace_back(offset, offset + length);
  }
  if (Overlap(std::move(extents)))
    throw Violation("bad-page", "two entries of {} overlap", Describe(id));
}

bool EditIndex(Bytes data, PageModel& page) {
  if (data.size() < sizeof(IndexEdit) || !page.index) return false;
  const auto edit = Load<IndexEdit>(data);
  const Bytes rest = data.subspan(sizeof(IndexEdit));
  std::vector<std::string_view>& entries = page.entries;
  const size_t at = size_t{edit.position} + 1;
  if (edit.kind == IndexEdit::Kind::kInsert && at <= entries.size() && rest.size() >= kRowIdBytes) {
    entries.emplace(entries.begin() + static_cast<ptrdiff_t>(at), AsText(rest));
  } else if (edit.kind == IndexEdit::Kind::kSetHeader && rest.size() == sizeof(IndexHeader)) {
    page.index = Load<IndexHeader>(rest);
  } else if (edit.kind == IndexEdit::Kind::kMerge && at + 1 < entries.size()) {
    const auto merged = std::make_shared<std::string>(entries[at]);
    std::copy_n(entries[at + 1].rbegin(), sizeof(BlockNumber), merged->rbegin());
    entries[at] = *page.merged.emplace_back(merged);
    entries.erase(entries.begin() + static_cast<ptrdiff_t>(at + 1));
  } else if (edit.kind == IndexEdit::Kind::kRemove) {
    for (size_t left = rest.size() / sizeof(uint16_t); left-- > 0;) {
      const size_t gone = size_t{Load<uint16_t>(rest, left * sizeof(uint16_t))} + 1;
      if (gone >= entries.size()) return false;
      entries.erase(entries.begin() + static_cast<ptrdiff_t>(gone));
    }
  } else {
    return false;
  }
  return true;
}

std::string IndexOutline(const IndexHeader& header, const std::vector<std::string_view>& entries) {
  uint32_t crc = Crc(BytesOf(header), {});
  for (const std::string_view entry : entries) crc = Crc(BytesOf(crc), AsBytes(entry));
  return fmt::format("{} entries on level {}, right link {}, CRC {:08x}", entries.size() - 1,
                     header.level, Raw(header.right), crc);
}

// `front` is the page up to its free space, and `back` the page after it.
PageModel Parse(const PageId& id, const PageHeader& header, Bytes front, Bytes back) {
  PageModel page{header.lsn, header.flags == kPageAllVisible};
  front = front.subspan(sizeof(PageHeader));
  if (id.fork == Fork::kVisibility) {
    page.bits.assign(front.begin(), front.end());
    TrimZeros(page.bits);
    return page;
  }
  if (front.size() % sizeof(LinePointer) != 0)
    throw Violation("bad-page", "the line pointers of {} end inside one", Describe(id));
  if (header.flags == kPageOfIndex) {
    ParseIndex(id, header, front, back, page);
    return page;
  }
  Extents extents;
  extents.reserve(front.size() / sizeof(LinePointer));
  page.items.reserve(extents.capacity());
  for (size_t at = 0; at + sizeof(LinePointer) <= front.size(); at += sizeof(LinePointer)) {
    const auto [offset, length] = Load<LinePointer>(front, at);
    if (length == 0 && offset <= kDeadOffset) {
      page.items.push_back({offset == kDeadOffset ? Item::State::kDead : Item::State::kUnused});
    } else if (length >= sizeof(TupleHeader) && offset >= header.upper &&
               size_t{offset} + length <= kPageBytes) {
      page.items.push_back(TupleItem(back.subspan(offset - header.upper, length)));
      extents.emplace_back(offset, offset + length);
    } else {
      throw Violation("bad-page", "line pointer {} of {} is out of bounds", page.items.size(),
                      Describe(id));
    }
  }
  if (Overlap(std::move(extents)))
    throw Violation("bad-page", "two tuples of {} overlap", Describe(id));
  return page;
}

bool Insert(Bytes data, std::vector<Item>& items) {
  while (!data.empty()) {
    if (data.size() < sizeof(InsertedTuple)) return false;
    const auto inserted = Load<InsertedTuple>(data);
    const size_t end = sizeof(InsertedTuple) + inserted.length;
    if (inserted.slot == items.size()) items.emplace_back();
    if (end > data.size() || inserted.length < sizeof(TupleHeader) ||
        inserted.slot >= items.size() || items[inserted.slot].state != Item::State::kUnused) {
      return false;
    }
    items[inserted.slot] = TupleItem(data.first(end).subspan(sizeof(InsertedTuple)));
    data = data.subspan(end);
  }
  return true;
}

bool Delete(Bytes data, TxnId txn, std::vector<Item>& items) {
  if (data.size() != sizeof(DeletedTuple)) return false;
  const auto deleted = Load<DeletedTuple>(data);
  if (deleted.slot >= items.size() || items[deleted.slot].state != Item::State::kTuple)
    return false;
  items[deleted.slot].header.xmax = txn;
  items[deleted.slot].header.cmax = deleted.command;
  return true;
}

bool MoveSlots(Bytes slots, Item::State from, Item::State to, std::vector<Item>& items) {
  for (size_t at = 0; at + sizeof(uint16_t) <= slots.size(); at += sizeof(uint16_t)) {
    const auto slot = Load<uint16_t>(slots, at);
    if (slot >= items.size() || items[slot].state != from) return false;
    items[slot] = {to};
  }
  while (to == Item::State::kUnused && !items.empty() && items.back().state == to) items.pop_back();
  return true;
}

bool ChangeBits(Bytes data, ByteBuffer& bits) {
  if (data.size() != sizeof(VisibilityChange)) return false;
  const auto change = Load<VisibilityChange>(data);
  const uint64_t end = uint64_t{change.first_bit} + change.bit_count;
  if (end > kMaxVisibilityBits) return false;
  bits.resize(std::max<size_t>(bits.size(), end / 8 + 1));
  for (uint64_t bit = change.first_bit; bit < end; ++bit) {
    const auto mask = static_cast<uint8_t>(1U << bit % 8);
    bits[bit / 8] |= mask;
    if (change.value == 0) bits[bit / 8] ^= mask;
  }
  TrimZeros(bits);
  return true;
}

std::string Outline(const PageModel& page) {
  if (page.is_new()) return "a new page";
  if (page.index)
    return fmt::format("LSN {:#x} and {}", Raw(page.lsn), IndexOutline(*page.index, page.entries));
  const std::string content = page.bits.empty()
                                  ? fmt::format("{} line pointers", page.items.size())
                                  : fmt::format("the bits {:02x}", fmt::join(page.bits, ""));
  return fmt::format("LSN {:#x} and {}{}", Raw(page.lsn), content,
                     page.all_visible ? ", all-visible" : "");
}

std::string DescribeSlot(const PageModel& page, size_t slot) {
  const Item& item = page.items[slot];
  if (item.state != Item::State::kTuple)
    return fmt::format("slot {} {}", slot, item.state == Item::State::kDead ? "dead" : "unused");
  return fmt::format("in slot {} a row of {} bytes with CRC {:08x}, xmin {} and xmax {}", slot,
                     item.row.size(), Crc(item.row, {}), Raw(item.header.xmin),
                     Raw(item.header.xmax));
}

bool SameButForHints(Item a, Item b) {
  a.header.flags |= kHintFlags;
  b.header.flags |= kHintFlags;
  return a.state == b.state && AsText(BytesOf(a.header)) == AsText(BytesOf(b.header)) &&
         AsText(a.row) == AsText(b.row);
}

}  // namespace

PageModel PageModel::FromDisk(const PageId& id, Bytes page) {
  if (IsAllZero(page)) return {};
  const ChecksumSeed seed{id.relation.salt, Raw(id.fork), id.block};
  if (Load<uint32_t>(page) != Crc(BytesOf(seed), page.subspan(sizeof(uint32_t)))) {
    throw Violation("bad-page", "{} fails its checksum", Describe(id));
  }
  const PageHeader header = SoundHeader(id, page);
  if (header.lsn == Lsn{0})
    throw Violation("bad-page", "{} is in use and has no LSN", Describe(id));
  return Parse(id, header, page.first(header.lower), page.subspan(header.upper));
}

PageModel PageModel::FromImage(const PageId& id, Bytes image) {
  const PageHeader header = SoundHeader(id, image);
  if (image.size() + header.upper != kPageBytes + header.lower) {
    throw Violation("bad-page", "an image of {} has the wrong length", Describe(id));
  }
  return Parse(id, header, image.first(header.lower), image.subspan(header.lower));
}

bool PageModel::Apply(const LogRecord& record, const LogRecord::Block& block) {
  lsn = record.end;
  if (block.page.fork == Fork::kVisibility) return ChangeBits(block.data, bits);
  if (IsIndexChange(record.type) || index)
    return IsIndexChange(record.type) && EditIndex(block.data, *this);
  if (record.type == RecordType::kInsert || record.type == RecordType::kDelete) all_visible = false;
  switch (record.type) {
    case RecordType::kInsert:
      return Insert(block.data, items);
    case RecordType::kDelete:
      return Delete(block.data, record.txn, items);
    case RecordType::kPrune:
      return MoveSlots(block.data, Item::State::kTuple, Item::State::kDead, items);
    case RecordType::kFreeSlots:
      return MoveSlots(block.data, Item::State::kDead, Item::State::kUnused, items);
    case RecordType::kAllVisible:
      all_visible = true;
      return true;
    default:
      return false;
  }
}

size_t PageModel::FreeBytes() const {
  size_t used = sizeof(PageHeader) + (items.size() + 1) * sizeof(LinePointer);
  for (const Item& item : items) {
    if (item.state == Item::State::kTuple) used += sizeof(TupleHeader) + item.row.size();
  }
  return kPageBytes - std::min(used, kPageBytes);
}

PageModel::Difference PageModel::DifferenceFrom(const PageModel& other) const {
  const auto both = [&](const auto& describe) {
    return std::pair(describe(*this), describe(other));
  };
  if (lsn != other.lsn || all_visible != other.all_visible || bits != other.bits ||
      items.size() != other.items.size() || entries != other.entries ||
      (index && AsText(BytesOf(*index)) != AsText(BytesOf(*other.index))))
    return both(Outline);
  for (size_t slot = 0; slot < items.size(); ++slot) {
    if (!SameButForHints(items[slot], other.items[slot]))
      return both([&](const PageModel& page) { return DescribeSlot(page, slot); });
  }
  return std::nullopt;
}

}  // namespace unplug::oracle
