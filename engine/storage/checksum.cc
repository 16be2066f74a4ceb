#include "engine/storage/checksum.h"

#include <isa-l/crc.h>

#include "engine/format/index_page.h"
#include "engine/format/tuple.h"

namespace unplug::engine {
namespace {

uint32_t PageChecksum(const PageId& id, Bytes page) {
  const ChecksumSeed seed{id.relation.salt, Raw(id.fork), id.block};
  return Crc32c(page.subspan(sizeof(PageHeader::checksum)), Crc32c(BytesOf(seed)));
}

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

uint32_t Crc32c(Bytes bytes, uint32_t crc) {
  return crc32_iscsi(const_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), crc);
}

void SealPage(const PageId& id, MutableBytes page) {
  if (!IsNewPage(page)) Store(page, offsetof(PageHeader, checksum), PageChecksum(id, page));
}

bool IsSoundPage(const PageId& id, Bytes page) {
  if (IsNewPage(page)) return IsAllZero(page);
  return Load<PageHeader>(page).checksum == PageChecksum(id, page) && HasSoundLayout(id.fork, page);
}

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
