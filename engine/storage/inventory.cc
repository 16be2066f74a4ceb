#include "engine/storage/inventory.h"

#include "engine/format/file_names.h"
#include "engine/storage/checksum.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

// A disk that ignores syncs loses only its latest writes, so older overwrites need no entry. That
// keeps the inventory's size in step with the WAL's, and not with the tables'.
constexpr uint32_t kCheckpointsPerOverwrite = 4;
// The files grow by this much, and ahead of their need, so that a checkpoint works on a full disk.
constexpr uint64_t kReservedBytes = 4096;

Inventory TakeInventory(DataDirectory& directory, const Geometry& geometry) {
  Inventory inventory;
  for (const std::string& name : directory.List(kTableDirectory)) {
    const std::optional<SegmentName> segment = ParseSegmentName(name);
    if (!segment || segment->fork == Fork::kFreeSpace) continue;
    const DiskFile file = directory.Open(fmt::format("{}/{}", kTableDirectory, name));
    std::array<uint8_t, sizeof(PageHeader)> header{};
    for (uint64_t index = 0; file.Read(index * kPageBytes, header) == header.size(); ++index) {
      if (IsNewPage(header)) continue;
      const auto block =
          static_cast<BlockNumber>(uint64_t{segment->segment} * geometry.segment_blocks + index);
      inventory[{segment->relation, segment->fork}].Add(block, PageLsn(header));
    }
  }
  return inventory;
}

std::optional<Inventory> ReadInventory(const DiskFile& file, const Control& control,
                                       std::vector<Lsn>& crash_ends) {
  if (file.Size() < control.inventory_bytes ||
      control.crash_count > control.inventory_bytes / sizeof(Lsn))
    return std::nullopt;
  ByteBuffer bytes(control.inventory_bytes);
  file.Read(0, bytes);
  if (Crc32c(bytes) != control.inventory_crc) return std::nullopt;
  const size_t entry_bytes = bytes.size() - control.crash_count * sizeof(Lsn);
  for (size_t at = entry_bytes; at < bytes.size(); at += sizeof(Lsn))
    crash_ends.push_back(Load<Lsn>(bytes, at));
  Inventory inventory;
  for (Bytes rest = Bytes(bytes).first(entry_bytes); rest.size() >= sizeof(InventoryHeader);) {
    const auto header = Load<InventoryHeader>(rest);
    rest = rest.subspan(sizeof(header));
    if (header.fork >= kForks.size() ||
        !inventory[{header.relation, kForks[header.fork]}].Load(header, rest))
      return std::nullopt;
  }
  return inventory;
}

// Returns false if the disk is too full for the file to hold so many bytes.
bool TryGrow(const DiskFile& file, uint64_t bytes) try {
  const uint64_t length = file.Size();
  if (length < bytes) file.WriteZeros(length, bytes - length);
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kDiskFull) throw;
  return false;
}

ByteBuffer WithoutOverwrites(Bytes entries) {
  ByteBuffer fewer;
  while (!entries.empty()) {
    auto header = Load<InventoryHeader>(entries);
    const Bytes ranges = entries.subspan(sizeof(header), header.range_count * sizeof(UsedRange));
    entries = entries.subspan(sizeof(header) + ranges.size() +
                              std::exchange(header.overwrite_count, 0) * sizeof(Overwrite));
    Append(fewer, BytesOf(header));
    Append(fewer, ranges);
  }
  return fewer;
}

}  // namespace

bool ForkInventory::Has(BlockNumber block) const {
  const auto after = ranges_.upper_bound(block);
  return after != ranges_.begin() && block < std::prev(after)->second;
}

void ForkInventory::Add(BlockNumber block, Lsn lsn) {
  if (Has(block)) {
    // An unlogged page has no LSN.
    if (lsn != Lsn{0}) overwrites_[block] = {lsn, block, kCheckpointsPerOverwrite};
    return;
  }
  const auto next = ranges_.extract(block + 1);
  const BlockNumber end = next ? next.mapped() : block + 1;
  const auto after = ranges_.upper_bound(block);
  const bool continues = after != ranges_.begin() && std::prev(after)->second == block;
  (continues ? std::prev(after)->second : ranges_[block]) = end;
}

void ForkInventory::CutAt(BlockNumber end) {
  ranges_.erase(ranges_.lower_bound(end), ranges_.end());
  if (this->end() > end) ranges_.rbegin()->second = end;
  overwrites_.erase(overwrites_.lower_bound(end), overwrites_.end());
}

void ForkInventory::DoubtFrom(BlockNumber end) {
  CutAt(end);
  doubted_from_ = std::min(doubted_from_, end);
}

const char* ForkInventory::Contradiction(BlockNumber block, Bytes page) const {
  if (IsNewPage(page)) return Has(block) ? "is missing or zeroed" : nullptr;
  if (!Has(block))
    return block < doubted_from_ ? "holds a page that neither a checkpoint nor the WAL knows of"
                                 : nullptr;
  const auto overwrite = overwrites_.find(block);
  return overwrite != overwrites_.end() && PageLsn(page) < overwrite->second.lsn
             ? "is older than the page that was last written there"
             : nullptr;
}

void ForkInventory::Store(uint32_t relation, Fork fork, Lsn redo, ByteBuffer& out) {
  if (ranges_.empty()) return;
  std::erase_if(overwrites_, [](const auto& entry) { return entry.second.checkpoints_left == 0; });
  Append(out, BytesOf(InventoryHeader{relation, Raw(fork), static_cast<uint32_t>(ranges_.size()),
                                      static_cast<uint32_t>(overwrites_.size())}));
  for (const auto& [first, end] : ranges_) Append(out, BytesOf(UsedRange{first, end}));
  for (auto& [block, overwrite] : overwrites_) {
    --overwrite.checkpoints_left;
    Append(out,
           BytesOf(Overwrite{std::min(overwrite.lsn, redo), block, overwrite.checkpoints_left}));
  }
}

bool ForkInventory::Load(const InventoryHeader& header, Bytes& rest) {
  if (rest.size() <
      header.range_count * sizeof(UsedRange) + header.overwrite_count * sizeof(Overwrite))
    return false;
  for (uint32_t i = 0; i < header.range_count; ++i, rest = rest.subspan(sizeof(UsedRange))) {
    const auto range = format::Load<UsedRange>(rest);
    ranges_.emplace_hint(ranges_.end(), range.first, range.end);
  }
  for (uint32_t i = 0; i < header.overwrite_count; ++i, rest = rest.subspan(sizeof(Overwrite))) {
    const auto overwrite = format::Load<Overwrite>(rest);
    overwrites_.emplace_hint(overwrites_.end(), overwrite.block, overwrite);
  }
  return true;
}

Inventory LoadInventory(DataDirectory& directory, const Control& control,
                        std::vector<Lsn>& crash_ends) {
  if (control.inventory_file != 0) {
    const std::string path = InventoryPath(control.inventory_file);
    if (std::optional<Inventory> inventory =
            ReadInventory(directory.Open(path), control, crash_ends))
      return std::move(*inventory);
    directory.Refuse(directory.Corruption(path, "it is cut short, or fails its checksum"));
  }
  return TakeInventory(directory, control.geometry);
}

void WriteInventory(DataDirectory& directory, ByteBuffer entries,
                    const std::vector<Lsn>& crash_ends, Control& control) {
  const uint32_t number = control.inventory_file == 1 ? 2 : 1;
  if (control.inventory_file == 0 || !directory.OpenIfPresent(InventoryPath(number))) {
    for (const uint32_t each : {1, 2}) {
      if (each != control.inventory_file)
        directory.OpenOrCreate(InventoryPath(each)).WriteZeros(0, kReservedBytes);
    }
    // Guards against a power loss that keeps the control file without the file that it names.
    directory.SyncDirectory(".", "inventory-name");
  }
  const DiskFile file = directory.Open(InventoryPath(number));
  const uint64_t bytes = entries.size() + crash_ends.size() * sizeof(Lsn);
  if (const uint64_t room =
          (bytes + kReservedBytes / 2) / kReservedBytes * kReservedBytes + kReservedBytes;
      room > kReservedBytes) {
    // Only a lying disk makes the overwrites matter, and they are no reason to fail.
    if (!TryGrow(file, room)) entries = WithoutOverwrites(entries);
    TryGrow(directory.Open(InventoryPath(3 - number)), room);
  }
  for (const Lsn end : crash_ends) Append(entries, BytesOf(end));
  file.Write(0, entries);
  // Guards against one that keeps it without that file's bytes.
  file.Sync("inventory");
  control.inventory_file = number;
  control.inventory_crc = Crc32c(entries);
  control.inventory_bytes = entries.size();
  control.crash_count = crash_ends.size();
}

}  // namespace unplug::engine
