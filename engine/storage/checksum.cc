#include "engine/storage/checksum.h"

#include <isa-l/crc.h>

#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

uint32_t PageChecksum(const PageId& id, Bytes page) {
  const ChecksumSeed seed{id.relation.salt, Raw(id.fork), id.block};
  return Crc32c(page.subspan(sizeof(PageHeader::checksum)), Crc32c(BytesOf(seed)));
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

}  // namespace unplug::engine
