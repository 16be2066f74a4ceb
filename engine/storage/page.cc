#include "engine/storage/page.h"

#include "engine/format/index_page.h"
#include "engine/format/tuple.h"

namespace unplug::engine {
namespace {

bool HasSoundEntries(const PageHeader& header, Bytes page) {
  if (header.lower <= kIndexPointersStart) return false;
  const size_t least =
      Load<IndexHeader>(page, sizeof(PageHeader)).level > 0 ? sizeof(BlockNumber) : kRowIdBytes;
  size_t bytes = 0;
  for (size_t at = kIndexPointersStart; at < header.lower; at += sizeof(LinePointer)) {
    const auto [offset, length] = Load<LinePointer>(page, at);
    if (offset < header.upper || size_t{offset} + length > kPageBytes ||
        (at > kIndexPointersStart && length < least))
      return false;
    bytes += length;
  }
  return bytes <= kPageBytes - header.upper;
}

}  // namespace

bool HasSoundLayout(Fork fork, Bytes page) {
  const auto header = Load<PageHeader>(page);
  if (header.lower < sizeof(PageHeader) || header.lower > header.upper || header.upper > kPageBytes)
    return false;
  if (fork == Fork::kVisibility) return true;
  if ((header.lower - sizeof(PageHeader)) % sizeof(LinePointer) != 0) return false;
  if (IsIndexPage(page)) return HasSoundEntries(header, page);
  size_t tuple_bytes = 0;
  for (size_t at = sizeof(PageHeader); at < header.lower; at += sizeof(LinePointer)) {
    const auto [offset, length] = Load<LinePointer>(page, at);
    const bool is_tuple = length >= sizeof(TupleHeader) && offset >= header.upper &&
                          size_t{offset} + length <= kPageBytes;
    if (!is_tuple && (length > 0 || offset > kDeadOffset)) return false;
    tuple_bytes += length;
  }
  return tuple_bytes <= kPageBytes - header.upper;
}

}  // namespace unplug::engine
