#include "oracle/data_files.h"

#include <isa-l/crc.h>

#include <algorithm>

namespace unplug::oracle {

uint32_t Crc(Bytes first, Bytes second) {
  uint32_t crc = kCrcStart;
  for (const Bytes part : {first, second}) {
    if (!part.empty())
      crc = crc32_iscsi(const_cast<uint8_t*>(part.data()), static_cast<int>(part.size()), crc);
  }
  return crc;
}

std::optional<Control> ReadControl(const faults::FileContent* file) {
  std::array<uint8_t, sizeof(Control)> bytes{};
  const size_t length = file == nullptr ? 0 : file->Read(0, bytes);
  const auto control = Load<Control>(bytes);
  const bool sound =
      control.magic == kControlMagic && IsKnownVersion(control.version) &&
      length >= ControlBytes(control.version) &&
      control.crc ==
          Crc(Bytes(bytes).first(ControlBytes(control.version)).subspan(kControlCrcStart), {}) &&
      IsValid(control.geometry);
  return sound ? std::optional(control) : std::nullopt;
}

DataFiles::DataFiles(const faults::Image& image, const Control& control)
    : control_(control), commit_log_(image.FindFile(kCommitLogFile)) {
  const std::optional<faults::Inode> directory = image.Resolve(kTableDirectory);
  if (!directory) return;
  for (const auto& [name, inode] : image.Get(*directory).entries) {
    if (const std::optional<SegmentName> parsed = ParseSegmentName(name)) {
      forks_[{parsed->relation, parsed->fork}][parsed->segment] = &image.Get(inode).content;
    }
  }
}

BlockNumber DataFiles::Size(uint32_t relation, Fork fork) const {
  uint64_t blocks = 0;
  if (const auto found = forks_.find({relation, fork}); found != forks_.end()) {
    for (const auto& [segment, file] : found->second) {
      if (file->length() == 0) continue;
      blocks = uint64_t{segment} * geometry().segment_blocks +
               (file->length() + kPageBytes - 1) / kPageBytes;
    }
  }
  return static_cast<BlockNumber>(blocks);
}

DataFiles::PageBlocks DataFiles::BlocksOf(const PageId& page) const {
  PageBlocks blocks;
  const auto fork = forks_.find({page.relation.number, page.fork});
  if (fork == forks_.end()) return blocks;
  const auto segment = fork->second.find(Raw(page.block) / geometry().segment_blocks);
  if (segment == fork->second.end()) return blocks;
  const uint64_t first = uint64_t{Raw(page.block) % geometry().segment_blocks} * blocks.size();
  for (size_t i = 0; i < blocks.size() && first + i < segment->second->block_count(); ++i)
    blocks[i] = segment->second->block(first + i);
  return blocks;
}

uint8_t DataFiles::ByteOf(const PageId& page, size_t offset) const {
  return BlocksOf(page).at(offset / faults::kBlockBytes).bytes()[offset % faults::kBlockBytes];
}

Lsn DataFiles::LsnOf(const PageId& page) const {
  return Load<PageHeader>(BlocksOf(page)[0].bytes()).lsn;
}

bool DataFiles::IsCommitted(TxnId txn) const {
  return commit_log_ != nullptr &&
         Raw(txn) / geometry().commit_log_bits < control_.commit_log_pages &&
         HasCommitBit(*commit_log_, geometry(), txn);
}

bool HasCommitBit(const faults::FileContent& commit_log, const Geometry& geometry, TxnId txn) {
  const uint64_t page = Raw(txn) / geometry.commit_log_bits;
  const uint64_t bit = Raw(txn) % geometry.commit_log_bits;
  uint8_t byte = 0;
  commit_log.Read(page * kSectorBytes + sizeof(uint32_t) + bit / 8, {&byte, 1});
  return (byte & 1U << bit % 8) != 0;
}

}  // namespace unplug::oracle
