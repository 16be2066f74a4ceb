#include "engine/index/index_page.h"

#include <algorithm>
#include <cstring>

#include "engine/env/error.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

size_t PointerOffset(size_t index) { return kIndexPointersStart + index * sizeof(LinePointer); }

}  // namespace

std::string IndexPage::LinkTo(std::string_view key, BlockNumber child) {
  return std::string(key).append(AsText(BytesOf(child)));
}

size_t IndexPage::count() const {
  return (Load<PageHeader>(page_).lower - kIndexPointersStart) / sizeof(LinePointer) - 1;
}

std::string_view IndexPage::Item(size_t index) const {
  const auto [offset, length] = Load<LinePointer>(page_, PointerOffset(index));
  return AsText(Slice(Bytes(page_), offset, length));
}

std::vector<std::string_view> IndexPage::Entries() const {
  std::vector<std::string_view> entries(count());
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = Entry(i);
  return entries;
}

std::string_view IndexPage::Key(size_t position) const {
  const std::string_view entry = Entry(position);
  return header().level == 0 ? entry : entry.substr(0, entry.size() - sizeof(BlockNumber));
}

BlockNumber IndexPage::Child(size_t position) const {
  return Load<BlockNumber>(AsBytes(Entry(position)).last(sizeof(BlockNumber)));
}

size_t IndexPage::LowerBound(std::string_view key) const {
  size_t low = 0;
  for (size_t high = count(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (Key(middle) < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

size_t IndexPage::ChildFor(std::string_view key) const {
  const size_t position = LowerBound(key);
  return position == 0 || (position < count() && Key(position) == key) ? position : position - 1;
}

bool IndexPage::HasRoomFor(size_t entry_bytes) const {
  const auto page = Load<PageHeader>(page_);
  return page.lower + sizeof(LinePointer) + entry_bytes <= page.upper;
}

void IndexPage::Fill(const IndexHeader& header, std::string_view high_key,
                     std::span<const std::string_view> entries) {
  PageBuffer built{};
  PageHeader page{.flags = kPageOfIndex,
                  .lsn = PageLsn(page_),
                  .lower = kIndexPointersStart,
                  .upper = kPageBytes};
  const auto add = [&](std::string_view item) {
    ENGINE_ASSERT(page.lower + sizeof(LinePointer) + item.size() <= page.upper);
    const auto length = static_cast<uint16_t>(item.size());
    page.upper -= length;
    CopyInto(built, page.upper, AsBytes(item));
    Store(built, page.lower, LinePointer{page.upper, length});
    page.lower += sizeof(LinePointer);
  };
  add(high_key);
  std::ranges::for_each(entries, add);
  Store(built, 0, page);
  Store(built, sizeof(PageHeader), header);
  CopyInto(page_, 0, built);
}

bool IndexPage::Apply(Bytes data) {
  if (data.size() < sizeof(IndexEdit) || !IsIndexPage(page_)) return false;
  const auto [kind, position] = Load<IndexEdit>(data);
  const Bytes rest = data.subspan(sizeof(IndexEdit));
  switch (kind) {
    case IndexEdit::Kind::kInsert:
      return Insert(position, rest);
    case IndexEdit::Kind::kRemove:
      return Remove(rest);
    case IndexEdit::Kind::kSetHeader:
      if (rest.size() != sizeof(IndexHeader) || Load<IndexHeader>(rest).level != header().level)
        return false;
      CopyInto(page_, sizeof(PageHeader), rest);
      return true;
    case IndexEdit::Kind::kMerge: {
      if (header().level == 0 || size_t{position} + 1 >= count()) return false;
      const std::string merged = LinkTo(Key(position), Child(position + 1));
      std::vector<std::string_view> entries = Entries();
      entries.erase(entries.begin() + position);
      entries[position] = merged;
      Fill(header(), high_key(), entries);
      return true;
    }
  }
  return false;
}

bool IndexPage::Insert(size_t position, Bytes entry) {
  if (position > count() || entry.size() < kRowIdBytes || !HasRoomFor(entry.size())) return false;
  auto page = Load<PageHeader>(page_);
  const size_t pointer = PointerOffset(position + 1);
  std::memmove(&page_[pointer + sizeof(LinePointer)], &page_[pointer], page.lower - pointer);
  const auto length = static_cast<uint16_t>(entry.size());
  page.lower += sizeof(LinePointer);
  page.upper -= length;
  CopyInto(page_, page.upper, entry);
  Store(page_, pointer, LinePointer{page.upper, length});
  Store(page_, 0, page);
  return true;
}

bool IndexPage::Remove(Bytes positions) {
  std::vector<std::string_view> kept;
  for (size_t position = 0; position < count(); ++position) {
    if (positions.size() >= sizeof(uint16_t) && Load<uint16_t>(positions) == position) {
      positions = positions.subspan(sizeof(uint16_t));
    } else {
      kept.push_back(Entry(position));
    }
  }
  if (!positions.empty()) return false;
  Fill(header(), high_key(), kept);
  return true;
}

}  // namespace unplug::engine
