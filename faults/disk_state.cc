#include "faults/disk_state.h"

#include <algorithm>

namespace unplug::faults {
namespace {

constexpr uint64_t kSectorsPerBlock = kBlockBytes / kSectorBytes;

bool ShareAName(const Entry& a, const Entry& b) {
  const auto used_by_b = [&](const DirectoryName& name) {
    return !name.name.empty() && (name == b.added || name == b.removed);
  };
  return used_by_b(a.added) || used_by_b(a.removed);
}

// A rename between directories becomes durable with the new one.
Inode DirectoryOf(const Entry& entry) {
  return entry.added.name.empty() ? entry.removed.directory : entry.added.directory;
}

void Supersede(Pending& earlier, const Entry& durable) {
  const uint64_t first = durable.offset / kBlockBytes;
  const uint64_t end =
      durable.kind == Entry::Kind::kResize ? UINT64_MAX : first + durable.blocks.size();
  earlier.length_settled = true;
  earlier.superseded.resize(earlier.entry->blocks.size());
  for (size_t i = 0; i < earlier.superseded.size(); ++i) {
    const uint64_t block = earlier.entry->offset / kBlockBytes + i;
    if (block >= first && block < end) earlier.superseded[i] = true;
  }
}

void CopyWrittenSectors(const Entry& entry, size_t block, const std::vector<bool>* kept,
                        FileContent& file) {
  const uint64_t index = entry.offset / kBlockBytes + block;
  const uint64_t first_sector = entry.offset / kSectorBytes;
  const uint64_t begin = std::max(first_sector, index * kSectorsPerBlock);
  const uint64_t end =
      std::min((entry.end() + kSectorBytes - 1) / kSectorBytes, (index + 1) * kSectorsPerBlock);
  for (uint64_t sector = begin; sector < end; ++sector) {
    const uint64_t start = sector;
    while (sector < end && (kept == nullptr || (*kept)[sector - first_sector])) ++sector;
    file.CopyFrom(entry.blocks[block], index, start * kSectorBytes - index * kBlockBytes,
                  sector * kSectorBytes - index * kBlockBytes);
  }
}

}  // namespace

void Persist(const Pending& operation, Extent extent, const std::vector<bool>* kept_sectors,
             bool may_grow, Image& image) {
  const Entry& entry = *operation.entry;
  if (entry.changes_names()) {
    ChangeNames(entry, image);
    return;
  }
  FileContent& file = image.Edit(entry.inode).content;
  const bool grows = entry.end() > file.length();
  if (grows ? may_grow && !operation.length_settled : entry.kind == Entry::Kind::kResize) {
    file.Resize(entry.file_length_after);
  }
  for (size_t block = 0; block < entry.blocks.size(); ++block) {
    if (!operation.superseded.empty() && operation.superseded[block]) continue;
    if (extent == Extent::kBlocks) {
      file.CopyFrom(entry.blocks[block], entry.offset / kBlockBytes + block);
    } else if (entry.kind == Entry::Kind::kWrite) {
      CopyWrittenSectors(entry, block, kept_sectors, file);
    }
  }
}

void DiskState::Apply(const EntryPtr& entry) {
  next_sequence_ = entry->sequence + 1;
  if (entry->kind == Entry::Kind::kSync) Sync(*entry);
  if (entry->kind == Entry::Kind::kCreate) durable_.Add(entry->is_directory);
  if (!entry->added.name.empty()) durable_.Edit(entry->inode).label = entry->text;
  // Hashed here once, and not in every crash state that holds a copy.
  for (const Block& block : entry->blocks) block.hash();
  if (entry->changes_data() || entry->changes_names()) pending_.push_back({entry});
}

bool DiskState::Requires(const Pending& later, const Pending& earlier) const {
  const Entry& second = *later.entry;
  const Entry& first = *earlier.entry;
  if (earlier.stranded) return false;
  if (second.changes_names()) {
    if (first.changes_names()) return !profile_->reordered_directory || ShareAName(first, second);
    if (earlier.is_append() && !profile_->directory_before_append) return true;
    return second.replaces && second.inode == first.inode && !profile_->rename_before_data;
  }
  if (!first.changes_data() || first.inode != second.inode) return false;
  return !profile_->reordered_overwrites || (!profile_->append_zeros && earlier.is_append() &&
                                             second.end() > first.file_length_before);
}

void DiskState::CoverNamesOf(Inode inode, Sequence before, std::vector<bool>& covered) const {
  std::vector<Inode> named = {inode};
  for (size_t i = pending_.size(); i-- > 0;) {
    const Entry& entry = *pending_[i].entry;
    if (entry.added.name.empty() || entry.sequence >= before ||
        std::ranges::count(named, entry.inode) == 0)
      continue;
    covered[i] = true;
    named.push_back(entry.added.directory);
  }
}

std::vector<bool> DiskState::Covered(const Entry& sync) const {
  std::vector<bool> covered(pending_.size());
  bool wants_write = true;
  for (size_t i = pending_.size(); i-- > 0;) {
    const Entry& entry = *pending_[i].entry;
    if (entry.sequence >= sync.covers_before) continue;
    const Inode owner = entry.changes_names() ? DirectoryOf(entry) : entry.inode;
    covered[i] = sync.scope == SyncScope::kEverything || owner == sync.inode;
    if (covered[i] && sync.scope == SyncScope::kLastWrite && entry.kind == Entry::Kind::kWrite) {
      covered[i] = std::exchange(wants_write, false);
    }
  }
  if (sync.outcome == SyncOutcome::kFailed) return covered;
  if (!profile_->synced_file_missing && sync.scope == SyncScope::kInode &&
      !durable_.Get(sync.inode).is_directory) {
    CoverNamesOf(sync.inode, sync.covers_before, covered);
  }
  for (size_t later = pending_.size(); later-- > 0;) {
    for (size_t earlier = 0; covered[later] && earlier < later; ++earlier) {
      if (!covered[earlier] && Requires(pending_[later], pending_[earlier]))
        covered[earlier] = true;
    }
  }
  return covered;
}

void DiskState::MakeDurable(size_t index) {
  Pending& operation = pending_[index];
  const Entry& entry = *operation.entry;
  if (operation.stranded) {
    // The length is metadata, and is written. The data is not.
    if (operation.changes_length())
      durable_.Edit(entry.inode).content.Resize(entry.file_length_after);
    operation.length_settled = true;
    return;
  }
  Persist(operation, Extent::kBlocks, nullptr, true, durable_);
  const bool replaces_data =
      entry.kind == Entry::Kind::kWrite || entry.file_length_after < entry.file_length_before;
  for (size_t i = 0; replaces_data && i < index; ++i) {
    Pending& earlier = pending_[i];
    if (!earlier.entry || earlier.entry->kind != Entry::Kind::kWrite ||
        earlier.entry->inode != entry.inode)
      continue;
    FileContent& file = durable_.Edit(entry.inode).content;
    if (entry.file_length_after > file.length()) file.Resize(entry.file_length_after);
    Supersede(earlier, entry);
    if (std::ranges::count(earlier.superseded, false) == 0) earlier.entry = nullptr;
  }
  operation.entry = nullptr;
}

void DiskState::Sync(const Entry& sync) {
  const std::vector<bool> covered = Covered(sync);
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (!covered[i]) continue;
    Pending& operation = pending_[i];
    switch (sync.outcome) {
      case SyncOutcome::kDone:
        MakeDurable(i);
        break;
      case SyncOutcome::kFailed:
        operation.stranded = operation.entry->kind == Entry::Kind::kWrite;
        break;
      case SyncOutcome::kDropped:
        operation.sync_dropped |= !operation.stranded;
        break;
    }
  }
  std::erase_if(pending_, [](const Pending& operation) { return operation.entry == nullptr; });
}

Image DiskState::Cached() const {
  Image image = durable_;
  for (const Pending& operation : pending_)
    Persist(operation, Extent::kBlocks, nullptr, true, image);
  return image;
}

void DiskState::EvictStranded() {
  // Where a dropped sync had said that the data was durable, losing it would be a lie.
  std::erase_if(pending_, [](const Pending& operation) {
    return operation.stranded && !operation.sync_dropped;
  });
}

void DiskState::HonourDroppedSyncs() {
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (!pending_[i].sync_dropped) continue;
    pending_[i].stranded = false;
    MakeDurable(i);
  }
  std::erase_if(pending_, [](const Pending& operation) { return operation.entry == nullptr; });
}

}  // namespace unplug::faults
