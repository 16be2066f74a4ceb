#include "oracle/vacuum_check.h"

#include <algorithm>

namespace unplug::oracle {
namespace {

// Returns the most free bytes in one entry.
size_t CheckFreeSpaceMap(const DataFiles& files, RelationId relation, PageMemo& memo) {
  const uint32_t leaves = files.geometry().free_space_leaves;
  const uint64_t covered = std::min<uint64_t>(Raw(files.Size(relation.number, Fork::kMain)),
                                              uint64_t{leaves} * leaves * leaves);
  const auto node = [&](uint32_t page, uint32_t number) {
    return files.ByteOf({relation, Fork::kFreeSpace, BlockNumber{page}},
                        FreeSpaceNodeOffset(leaves, number));
  };
  size_t most = 0;
  for (uint32_t block = 0; block < covered; ++block) {
    const PageId id{relation, Fork::kMain, BlockNumber{block}};
    const size_t expected = memo.Read(files, id)->Sound().FreeBytes() / kFreeSpaceStep;
    // Depth first: the root, and an upper page ahead of each run of bottom pages.
    const uint32_t bottom = block / leaves;
    const size_t entry = node(1 + (bottom / leaves + 1) + bottom, leaves + block % leaves);
    if (entry != expected) {
      throw Violation("free-space-map",
                      "after a full vacuum the map has {} free bytes for {}, which has {}",
                      entry * kFreeSpaceStep, Describe(id), expected * kFreeSpaceStep);
    }
    if (node(0, 1) < entry) {
      throw Violation("free-space-map", "after a full vacuum the map's root hides the room on {}",
                      Describe(id));
    }
    most = std::max(most, entry * kFreeSpaceStep);
  }
  return most;
}

void CheckHeapIsClean(const DataFiles& files, RelationId relation, PageMemo& memo) {
  for (BlockNumber block{0}, end = files.Size(relation.number, Fork::kMain); block < end; ++block) {
    const PageId id{relation, Fork::kMain, block};
    const DiskPagePtr held = memo.Read(files, id);
    const PageModel& page = held->Sound();
    // An all-visible page is known to have no dead tuple.
    if ((!page.is_new() && !page.all_visible) ||
        std::ranges::count(page.items, PageModel::Item::State::kDead, &PageModel::Item::state) > 0)
      throw Violation("leak", "a full vacuum has left work to do on {}", Describe(id));
    if (block + 1 == end && page.items.empty())
      throw Violation("leak", "a full vacuum has left {}, which is empty, at the end",
                      Describe(id));
  }
}

void CheckFilesAreNeeded(const faults::Image& image, const Control& control,
                         const std::set<uint32_t>& relations, uint64_t wal_keep_bytes) {
  const uint64_t first_segment = (Raw(control.redo) - std::min(wal_keep_bytes, Raw(control.redo))) /
                                 control.geometry.wal_segment_bytes;
  for (const char* directory : {".", kWalDirectory, kTableDirectory}) {
    for (const auto& [name, inode] : image.Get(*image.Resolve(directory)).entries) {
      const std::optional<SegmentName> segment = ParseSegmentName(name);
      const std::optional<PhysicalLogName> log = ParsePhysicalLogName(name);
      if ((segment && !relations.contains(segment->relation)) ||
          (log && log->redo < control.redo) ||
          ParseWalSegmentName(name).value_or(first_segment) < first_segment)
        throw Violation("leak", "a checkpoint has left {}/{}, which nothing needs", directory,
                        name);
    }
  }
}

}  // namespace

std::map<std::string, size_t> CheckVacuumed(const faults::Image& image, uint64_t wal_keep_bytes,
                                            PageMemo& memo) {
  const Recovered replayed = CheckRecovery(image, image, memo);
  const Control control = ReadControl(image.FindFile(kControlFile)).value();
  const DataFiles files(image, control);
  std::map<std::string, size_t> room;
  std::set<uint32_t> relations = {kCatalogNumber};
  CheckHeapIsClean(files, {kCatalogNumber, control.catalog_salt}, memo);
  for (const auto& [name, table] : replayed.tables) {
    relations.insert(table.relation.number);
    for (const IndexFiles& index : table.indexes) relations.insert(index.relation.number);
    if (table.unlogged) continue;
    room[name] = CheckFreeSpaceMap(files, table.relation, memo);
    CheckHeapIsClean(files, table.relation, memo);
  }
  CheckFilesAreNeeded(image, control, relations, wal_keep_bytes);
  return room;
}

}  // namespace unplug::oracle
