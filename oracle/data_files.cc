#include "oracle/data_files.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "engine/format/inventory.h"
#include "oracle/violation.h"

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

std::vector<WrittenPage> LoggedPagesOf(const faults::Entry& write, std::string_view file) {
  std::vector<WrittenPage> pages;
  const std::optional<SegmentName> name = ParseSegmentName(BaseName(file));
  if (!name || name->fork == Fork::kFreeSpace) return pages;
  const uint64_t first_block = write.offset / faults::kBlockBytes;
  for (uint64_t index = (write.offset + kPageBytes - 1) / kPageBytes;
       index * kPageBytes < write.end(); ++index) {
    const faults::Block& block =
        write.blocks[index * kPageBytes / faults::kBlockBytes - first_block];
    if (const auto header = Load<PageHeader>(block.bytes()); header.lsn != Lsn{0})
      pages.push_back({*name, static_cast<uint32_t>(index), header.lsn, header.life});
  }
  return pages;
}

std::set<PhysicalLogName> PhysicalLogFiles(const faults::Image& image, const Control& control) {
  std::set<PhysicalLogName> names;
  if (control.physical_log == 0) return names;
  for (const auto& [file, inode] : image.Get(*image.Resolve(".")).entries) {
    const std::optional<PhysicalLogName> name = ParsePhysicalLogName(file);
    if (name && name->redo >= control.redo) names.insert(*name);
  }
  return names;
}

std::vector<PageId> InventoriedPages(const faults::Image& image, const Control& control) {
  const faults::FileContent* file = image.FindFile(InventoryPath(control.inventory_file));
  ByteBuffer bytes(control.inventory_bytes);
  if (file == nullptr || file->Read(0, bytes) != bytes.size() ||
      Crc(bytes, {}) != control.inventory_crc)
    throw Violation("wal-rule", "the control file names an inventory that is not durable");
  std::vector<PageId> pages;
  for (size_t at = 0; at + control.crash_count * sizeof(Lsn) < bytes.size();) {
    const auto header = Load<InventoryHeader>(bytes, at);
    at += sizeof(header);
    for (uint32_t i = 0; i < header.range_count; ++i, at += sizeof(UsedRange)) {
      for (auto [block, end] = Load<UsedRange>(bytes, at); block < end; ++block)
        pages.push_back({{header.relation, 0}, kForks.at(header.fork), block});
    }
    for (uint32_t i = 0; i < header.overwrite_count; ++i, at += sizeof(Overwrite)) {
      if (Load<Overwrite>(bytes, at).lsn > control.redo)
        throw Violation("wal-rule",
                        "an inventory requires more of a page than redo will keep it at");
    }
  }
  return pages;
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
