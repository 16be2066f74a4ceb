#include "faults/model/disk_state.h"

#include <algorithm>

#include "faults/model/assertion.h"
#include "faults/model/dependencies.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kSectorsPerBlock = kBlockBytes / kSectorBytes;

// What an entry does that no crash can take back.
void Establish(const Entry& entry, Image& image) {
  if (entry.kind == Entry::Kind::kCreate) image.Add(entry.traits);
  if (!entry.added.name.empty()) image.Edit(entry.inode).label = entry.text;
}

// Making a file with no name changes no directory.
bool CanBeLost(const Entry& entry) {
  return entry.changes_data() || entry.changes_traits() || !entry.added.name.empty() ||
         !entry.removed.name.empty();
}

// Whether the file's block would come out just as the entry has it. Sharing that saves a copy.
bool BecomesBlockOf(const Entry& entry, size_t block, Extent extent, const FileContent& file) {
  const uint64_t index = entry.offset / kBlockBytes + block;
  if (file.length() < std::min(entry.file_length_after, (index + 1) * kBlockBytes)) return false;
  if (extent == Extent::kBlocks) return true;
  if (entry.kind != Entry::Kind::kWrite) return false;
  if (block == 0) return file.block(index).Shares(entry.edges_before[0]);
  return block + 1 < entry.blocks.size() || file.block(index).Shares(entry.edges_before[1]);
}

// Returns the operations from this entry on.
std::span<Pending> From(std::vector<Pending>& pending, Sequence first) {
  return {
      std::ranges::lower_bound(pending, first, {},
                               [](const Pending& operation) { return operation.entry->sequence; }),
      pending.end()};
}

BlockRange BlocksOf(const Entry& entry) {
  return {entry.offset / kBlockBytes, entry.offset / kBlockBytes + entry.blocks.size()};
}

// Tells a pending write that its file now has this durable length, and that these of its blocks
// have a durable version that is at least as new.
void Supersede(Pending& write, BlockRange blocks, uint64_t durable_length) {
  write.durable_length = durable_length;
  write.length_settled |= write.entry->file_length_after <= durable_length;
  write.superseded.resize(write.entry->blocks.size());
  for (size_t i = 0; i < write.superseded.size(); ++i) {
    if (blocks.Has(write.entry->offset / kBlockBytes + i)) write.superseded[i] = true;
  }
}

bool IsSuperseded(const Pending& write) {
  return !write.superseded.empty() && std::ranges::count(write.superseded, false) == 0;
}

// The blocks that a sync writes. msync takes whole pages, and so its range has whole blocks.
BlockRange RangeOf(const Profile& profile, const Entry& sync) {
  if (sync.scope != SyncScope::kRange || !profile.ranged_syncs) return {0, UINT64_MAX};
  return {sync.offset / kBlockBytes, sync.end() / kBlockBytes};
}

bool LiesWithin(const Entry& write, BlockRange range) {
  return BlocksOf(write).first >= range.first && BlocksOf(write).end <= range.end;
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
  if (entry.changes_traits()) return ChangeTraits(entry, image);
  Node& node = image.Edit(entry.inode);
  SetTime(entry, node);
  FileContent& file = node.content;
  const bool grows = entry.end() > file.length();
  if (grows ? may_grow && !operation.length_settled : entry.kind == Entry::Kind::kResize) {
    file.Resize(entry.file_length_after);
  }
  for (size_t block = 0; block < entry.blocks.size(); ++block) {
    if (!operation.superseded.empty() && operation.superseded[block]) continue;
    if (kept_sectors == nullptr && BecomesBlockOf(entry, block, extent, file)) {
      file.Replace(entry.offset / kBlockBytes + block, entry.blocks[block]);
    } else if (extent == Extent::kBlocks) {
      const uint64_t start =
          std::max(entry.offset, (entry.offset / kBlockBytes + block) * kBlockBytes);
      if (kept_sectors != nullptr &&
          !(*kept_sectors)[start / kSectorBytes - entry.offset / kSectorBytes])
        continue;
      file.CopyFrom(entry.blocks[block], entry.offset / kBlockBytes + block);
    } else if (entry.kind == Entry::Kind::kWrite) {
      CopyWrittenSectors(entry, block, kept_sectors, file);
    }
  }
}

void Perform(const EntryPtr& entry, Image& image) {
  Establish(*entry, image);
  if (CanBeLost(*entry)) Persist({entry}, Extent::kBlocks, nullptr, true, image);
}

void DiskState::Apply(const EntryPtr& entry) {
  UNPLUG_ASSERT(entry->sequence == next_sequence());
  next_sequence_ = entry->sequence + 1;
  if (entry->kind == Entry::Kind::kSync) Sync(*entry);
  if (entry->kind == Entry::Kind::kReserve) NoteReservation(*entry);
  Establish(*entry, durable_);
  if (!CanBeLost(*entry)) return;
  if (entry->kind == Entry::Kind::kCreate && !entry->traits.is_directory)
    new_files_.insert(entry->inode);
  if (entry->replaced && !profile_->synced_file_missing && profile_->reordered_metadata)
    ForgetLogOf(*entry);
  Pending& operation = pending_.emplace_back(Pending{entry});
  operation.of_new_file = entry->changes_names() && new_files_.contains(entry->inode);
  operation.in_place = entry->kind == Entry::Kind::kWrite &&
                       entry->end() <= durable_.Get(entry->inode).content.length();
  if (entry->kind == Entry::Kind::kWrite && !profile_->append_zeros) NoteNeighbours(operation);
  if (operation.changes_length() && profile_->stale_tails) NoteTail(operation);
}

void DiskState::NoteReservation(const Entry& reservation) {
  if (reservation.length > 0 && !profile_->append_zeros)
    with_reserved_blocks_.insert(reservation.inode);
  if (reservation.end() % kBlockBytes == 0) return;
  for (Pending& operation : pending_) {
    const Entry& entry = *operation.entry;
    if (entry.inode == reservation.inode && operation.is_append() &&
        entry.file_length_before < reservation.end() && reservation.end() < entry.file_length_after)
      operation.allocated_length = reservation.end();
  }
}

// Whenever btrfs has written any data of a file, it stores the length that the file has by then.
void DiskState::NoteNeighbours(Pending& write) {
  const Entry& entry = *write.entry;
  write.length_may_lead = with_reserved_blocks_.contains(entry.inode);
  const auto [last, is_first] = last_writes_.try_emplace(entry.inode, entry.sequence);
  const Sequence before = std::exchange(last->second, entry.sequence);
  const auto earlier = std::ranges::lower_bound(
      pending_, before, {}, [](const Pending& operation) { return operation.entry->sequence; });
  if (!is_first && earlier->entry->sequence == before)
    write.length_may_lead = earlier->length_may_lead = true;
}

void DiskState::NoteTail(Pending& operation) {
  const Entry& entry = *operation.entry;
  const auto tail = stale_tails_.extract(entry.inode);
  const uint64_t length = entry.file_length_after;
  if (length > entry.file_length_before) {
    if (tail) operation.stale_tail = tail.mapped();
    return;
  }
  const FileContent& file = durable_.Get(entry.inode).content;
  const uint64_t end =
      std::min({file.length(), entry.file_length_before, (length / kBlockBytes + 1) * kBlockBytes});
  const auto has_freed_block = [&](const Pending& earlier) {
    return earlier.entry->inode == entry.inode && earlier.entry->kind == Entry::Kind::kResize &&
           earlier.entry->file_length_after <= length - length % kBlockBytes;
  };
  if (length % kBlockBytes != 0 && length < end && std::ranges::none_of(pending_, has_freed_block))
    stale_tails_[entry.inode] =
        std::make_shared<StaleTail>(StaleTail{file.block(length / kBlockBytes), length, end});
}

void DiskState::CoverNamesOf(const Entry& sync, std::vector<bool>& covered) const {
  // fdatasync commits metadata only if the data cannot be read without.
  if (sync.data_only && std::ranges::none_of(pending_, [&](const Pending& operation) {
        return operation.entry->inode == sync.inode &&
               (operation.entry->kind == Entry::Kind::kCreate || operation.changes_length());
      }))
    return;
  std::vector<Inode> named = {sync.inode};
  for (size_t i = pending_.size(); i-- > 0;) {
    const Entry& entry = *pending_[i].entry;
    if (entry.added.name.empty() || !sync.Follows(entry.sequence) ||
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
    if (entry.disk != sync.disk || !sync.Follows(entry.sequence)) continue;
    const bool left_it = entry.kind == Entry::Kind::kRename &&
                         entry.removed.directory == sync.inode &&
                         !profile_->source_sync_misses_rename;
    covered[i] = sync.scope == SyncScope::kEverything || entry.owner() == sync.inode || left_it;
    // The data can be read without them.
    if (sync.data_only && entry.changes_traits()) covered[i] = false;
    if (!covered[i] || entry.kind != Entry::Kind::kWrite || !profile_->ranged_syncs) continue;
    if (sync.scope == SyncScope::kLastWrite) covered[i] = std::exchange(wants_write, false);
    if (sync.scope == SyncScope::kRange)
      covered[i] = entry.offset < sync.end() && sync.offset < entry.end();
  }
  return covered;
}

void DiskState::Close(std::vector<bool>& chosen) const {
  LaterOperations later(*profile_);
  for (size_t i = pending_.size(); i-- > 0;) {
    if (!chosen[i] && !later.AnyRequires(pending_[i])) continue;
    chosen[i] = true;
    later.Add(pending_[i]);
  }
}

void DiskState::Log(std::vector<bool> chosen) {
  Close(chosen);
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (pending_[i].hold != Pending::Hold::kSettled)
      pending_[i].hold = chosen[i] ? Pending::Hold::kLogged : Pending::Hold::kNone;
  }
}

// Btrfs does not commit a transaction at an fsync. It writes the file and its names to a log, which
// recovery replays. A rename over that file takes it out of the log again.
void DiskState::ForgetLogOf(const Entry& rename) {
  std::vector<bool> logged;
  for (const Pending& operation : pending_) {
    if (operation.hold == Pending::Hold::kLogged && operation.entry->inode == rename.inode) return;
    logged.push_back(operation.hold != Pending::Hold::kNone &&
                     operation.entry->inode != rename.replaced);
  }
  Log(std::move(logged));
}

// The changes of one name reach the durable image in their order.
void DiskState::SettleNames(std::vector<bool>& chosen) {
  const auto is_settled = [&](size_t i) {
    return pending_[i].entry->changes_names() &&
           (chosen[i] || pending_[i].hold == Pending::Hold::kSettled);
  };
  size_t end = pending_.size();
  while (end > 0 && !is_settled(end - 1)) --end;
  std::set<DirectoryName> waiting;
  for (size_t i = 0; i < end; ++i) {
    const Entry& entry = *pending_[i].entry;
    if (!entry.changes_names()) continue;
    if (is_settled(i)) pending_[i].hold = Pending::Hold::kSettled;
    chosen[i] = is_settled(i) && !waiting.contains(entry.added) && !waiting.contains(entry.removed);
    if (entry.kind == Entry::Kind::kCreate && pending_[i].hold == Pending::Hold::kSettled)
      new_files_.erase(entry.inode);
    for (const DirectoryName* name : {&entry.added, &entry.removed}) {
      if (!chosen[i] && !name->name.empty()) waiting.insert(*name);
    }
  }
}

// The length is metadata, and is written. The data is not.
void DiskState::SettleLength(Pending& append, const std::vector<Pending*>& left_behind) {
  if (!append.changes_length()) return;
  FileContent& file = durable_.Edit(append.entry->inode).content;
  file.Resize(std::max(file.length(), append.entry->file_length_after));
  append.length_settled = true;
  for (Pending* earlier : left_behind) Supersede(*earlier, {}, file.length());
}

// `left_behind` are the earlier writes to its file that stay pending.
void DiskState::MakeDurable(Pending& operation, BlockRange range,
                            std::vector<Pending*>& left_behind) {
  const Entry& entry = *operation.entry;
  if (operation.fsync_failed) return SettleLength(operation, left_behind);
  const auto length = [&] { return durable_.Get(entry.inode).content.length(); };
  BlockRange written;
  Pending part = operation;
  if (entry.kind == Entry::Kind::kWrite) {
    written = {std::max(BlocksOf(entry).first, range.first),
               std::min(BlocksOf(entry).end, range.end)};
    // A write takes the length along as far as its last block, and no further.
    if (const uint64_t needed = std::min(written.end * kBlockBytes, entry.file_length_after);
        needed > length())
      durable_.Edit(entry.inode).content.Resize(needed);
    if (!LiesWithin(entry, range)) {
      Supersede(part, {0, range.first}, 0);
      Supersede(part, {range.end, UINT64_MAX}, 0);
      part.length_settled = true;
    }
  } else if (entry.file_length_after < entry.file_length_before) {
    written = {entry.offset / kBlockBytes, UINT64_MAX};
  }
  Persist(part, Extent::kBlocks, nullptr, true, durable_);
  if (entry.changes_data()) {
    std::erase_if(left_behind, [&](Pending* earlier) {
      Supersede(*earlier, written, length());
      earlier->length_settled |= entry.kind == Entry::Kind::kResize;
      if (IsSuperseded(*earlier)) earlier->entry = nullptr;
      return earlier->entry == nullptr;
    });
  }
  if (entry.kind == Entry::Kind::kWrite && !LiesWithin(entry, range)) {
    Supersede(operation, written, length());
    if (!IsSuperseded(operation)) return;
  }
  operation.entry = nullptr;
}

std::vector<bool> DiskState::RequiredLengths(const std::vector<bool>& chosen) const {
  std::vector<bool> required(pending_.size());
  LaterOperations later(*profile_);
  for (size_t i = pending_.size(); !profile_->rename_before_data && i-- > 0;) {
    if (chosen[i]) later.Add(pending_[i]);
    required[i] = !chosen[i] && later.AnyRequiresLengthOf(pending_[i]);
  }
  return required;
}

void DiskState::MakeDurable(std::vector<bool> chosen, BlockRange range) {
  SettleNames(chosen);
  const std::vector<bool> lengths = RequiredLengths(chosen);
  // For each file that has a chosen operation: its writes so far that stay pending.
  std::map<Inode, std::vector<Pending*>> left_behind;
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (chosen[i]) left_behind[pending_[i].entry->inode];
  }
  for (size_t i = 0; i < pending_.size(); ++i) {
    Pending& operation = pending_[i];
    const auto file = left_behind.find(operation.entry->inode);
    if (file == left_behind.end()) continue;
    if (chosen[i]) MakeDurable(operation, range, file->second);
    if (lengths[i]) SettleLength(operation, file->second);
    if (operation.entry && operation.entry->kind == Entry::Kind::kWrite)
      file->second.push_back(&operation);
  }
  std::erase_if(pending_, [](const Pending& operation) { return operation.entry == nullptr; });
}

Sequence DiskState::ReachOf(const Entry& sync) {
  for (const Pending& operation : From(pending_, indexed_until_)) {
    const Entry& entry = *operation.entry;
    const Sequence first = first_changes_.try_emplace(entry.inode, entry.sequence).first->second;
    if (entry.kind != Entry::Kind::kWrite) first_entangled_ = std::min(first_entangled_, first);
  }
  const auto own = first_changes_.extract(sync.inode);
  Sequence reach = own ? own.mapped() : sync.sequence;
  const bool stands_alone =
      profile_->synced_file_missing && profile_->reordered_metadata && profile_->torn_blocks &&
      !durable_.Get(sync.inode).is_directory &&
      std::ranges::all_of(From(pending_, reach), [](const Pending& operation) {
        return operation.hold == Pending::Hold::kNone;
      });
  if (!stands_alone) reach = std::min(reach, first_entangled_);
  // What stays pending from there on is indexed anew.
  for (const Pending& operation : From(pending_, reach)) {
    const auto first = first_changes_.find(operation.entry->inode);
    if (first != first_changes_.end() && first->second >= reach) first_changes_.erase(first);
  }
  if (first_entangled_ >= reach) first_entangled_ = kNever;
  return indexed_until_ = reach;
}

// A file that is never synced piles up operations. Each sync of another file would go through them
// all, so they are set aside meanwhile.
void DiskState::Sync(const Entry& sync) {
  constexpr size_t kFewOperations = 128;
  if (pending_.size() < kFewOperations || sync.scope == SyncScope::kEverything ||
      !profile_->reordered_writes || !profile_->directory_before_append)
    return SyncAllPending(sync);
  const std::span<Pending> within = From(pending_, ReachOf(sync));
  std::vector<Pending> earlier = std::exchange(
      pending_, {std::make_move_iterator(within.begin()), std::make_move_iterator(within.end())});
  earlier.resize(earlier.size() - within.size());
  SyncAllPending(sync);
  std::ranges::move(pending_, std::back_inserter(earlier));
  pending_ = std::move(earlier);
}

void DiskState::SyncAllPending(const Entry& sync) {
  if (sync.scope == SyncScope::kFlagged && profile_->sync_flag_ignored) return;
  if (sync.outcome != SyncOutcome::kFailed) {
    stale_tails_.erase(sync.inode);
    if (sync.scope == SyncScope::kEverything)
      std::erase_if(stale_tails_,
                    [&](const auto& tail) { return durable_.Get(tail.first).disk == sync.disk; });
  }
  std::vector<bool> covered = Covered(sync);
  if (sync.scope == SyncScope::kOutside) return MakeDurable(std::move(covered));
  if (!profile_->synced_file_missing && sync.scope != SyncScope::kEverything &&
      sync.outcome != SyncOutcome::kFailed) {
    if (profile_->reordered_metadata && sync.outcome == SyncOutcome::kDone) {
      std::vector<bool> logged;
      logged.reserve(pending_.size());
      for (const Pending& operation : pending_)
        logged.push_back(operation.hold == Pending::Hold::kLogged);
      CoverNamesOf(sync, logged);
      Log(std::move(logged));
    } else {
      CoverNamesOf(sync, covered);
    }
  }
  if (sync.outcome != SyncOutcome::kFailed) Close(covered);
  if (sync.outcome == SyncOutcome::kDone)
    return MakeDurable(std::move(covered), RangeOf(*profile_, sync));
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (!covered[i]) continue;
    Pending& operation = pending_[i];
    if (sync.outcome == SyncOutcome::kFailed) {
      operation.fsync_failed |= operation.entry->kind == Entry::Kind::kWrite &&
                                LiesWithin(*operation.entry, RangeOf(*profile_, sync));
    } else {
      operation.sync_dropped |= !operation.fsync_failed;
    }
  }
}

Image DiskState::Cached() const {
  Image image = durable_;
  for (const Pending& operation : pending_)
    Persist(operation, Extent::kBlocks, nullptr, true, image);
  return image;
}

void DiskState::EvictAfterFailedFsync() {
  // Where a dropped sync had said that the data was durable, losing it would be a lie.
  std::erase_if(pending_, [](const Pending& operation) {
    return operation.fsync_failed && !operation.sync_dropped;
  });
}

void DiskState::HonourDroppedSyncs() {
  std::vector<bool> dropped;
  for (Pending& operation : pending_) {
    dropped.push_back(operation.sync_dropped);
    if (operation.sync_dropped) operation.fsync_failed = false;
  }
  MakeDurable(dropped);
}

// Unlike a sync, it leaves no change of a name waiting for an earlier one.
void DiskState::WriteBack(std::vector<bool> chosen) {
  LaterOperations later(*profile_);
  std::set<DirectoryName> names;
  for (size_t i = pending_.size(); i-- > 0;) {
    const Entry& entry = *pending_[i].entry;
    chosen[i] = chosen[i] || later.AnyRequires(pending_[i]) || names.contains(entry.added) ||
                names.contains(entry.removed);
    if (!chosen[i]) continue;
    pending_[i].fsync_failed = false;
    later.Add(pending_[i]);
    for (const DirectoryName* name : {&entry.added, &entry.removed}) {
      if (!name->name.empty()) names.insert(*name);
    }
  }
  MakeDurable(std::move(chosen));
}

void DiskState::Discard(const std::vector<bool>& chosen) {
  for (size_t i = 0; i < pending_.size(); ++i) {
    if (chosen[i]) pending_[i].entry = nullptr;
  }
  std::erase_if(pending_, [](const Pending& operation) { return operation.entry == nullptr; });
}

void DiskState::RemoveNode(Inode inode) {
  durable_.Remove(inode);
  new_files_.erase(inode);
  stale_tails_.erase(inode);
  last_writes_.erase(inode);
  with_reserved_blocks_.erase(inode);
  first_changes_.erase(inode);
}

}  // namespace unplug::faults
