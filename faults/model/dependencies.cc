#include "faults/model/dependencies.h"

namespace unplug::faults {
namespace {

// An operation requires each earlier one that provides a thing that it needs.
enum class Thing : uint8_t {
  kAnyMetadata,
  kAnyAppend,
  kName,       // for one inode
  kVacancy,    // of a name, which a file that must not vanish has left
  kPathTo,     // any name for the inode
  kEmptying,   // of the directory
  kShrinking,  // of the file
  kData,       // of the file
  kNewBlocks,  // the same, but not in place
  kNewLength,  // of the file, from an append
  kCutBlock,   // of the file: a truncation that keeps a part of its last block
};

uint64_t Key(Thing thing, Inode inode) {
  return Mix(static_cast<uint64_t>(thing), static_cast<uint64_t>(inode));
}

uint64_t Key(Thing thing, const DirectoryName& name, Inode inode = {}) {
  return Mix(Mix(Key(thing, inode), static_cast<uint64_t>(name.directory)), Hash(name.name));
}

// For a thing that a whole disk has.
uint64_t Key(Thing thing, const Entry& on_disk) { return Key(thing, Inode{on_disk.disk}); }

bool IsMetadata(const Pending& operation) {
  return operation.entry->kind == Entry::Kind::kResize ? operation.changes_length()
                                                       : !operation.entry->changes_data();
}

// What ext4 starts to write when the file is renamed over another: the data that has no place on
// the disk yet.
bool IsDelayed(const Pending& operation) {
  return operation.entry->kind == Entry::Kind::kWrite && !operation.entry->reserved &&
         (operation.is_append() || !operation.in_place);
}

template <typename Visit>
void ForEachProvided(const Pending& operation, const Visit& visit) {
  const Entry& entry = *operation.entry;
  if (operation.fsync_failed) return;
  if (IsMetadata(operation)) visit(Key(Thing::kAnyMetadata, entry));
  if (entry.changes_data()) {
    visit(Key(Thing::kData, entry.inode));
    if (entry.file_length_after < entry.file_length_before)
      visit(Key(Thing::kShrinking, entry.inode));
    if (operation.is_append()) visit(Key(Thing::kAnyAppend, entry));
    if (IsDelayed(operation)) visit(Key(Thing::kNewBlocks, entry.inode));
    return;
  }
  if (!entry.removed.name.empty()) visit(Key(Thing::kEmptying, entry.removed.directory));
  if (entry.added.name.empty()) return;
  visit(Key(Thing::kName, entry.added, entry.inode));
  visit(Key(Thing::kPathTo, entry.inode));
  if (entry.kind == Entry::Kind::kRename && (!operation.of_new_file || entry.exchanges))
    visit(Key(Thing::kVacancy, entry.removed));
  if (!entry.exchanges) return;
  visit(Key(Thing::kName, entry.removed, *entry.replaced));
  visit(Key(Thing::kPathTo, *entry.replaced));
  visit(Key(Thing::kVacancy, entry.added));
}

template <typename Visit>
void ForEachNeeded(const Profile& profile, const Pending& operation, const Visit& visit) {
  const Entry& entry = *operation.entry;
  if (IsOrderedMetadata(profile, operation)) visit(Key(Thing::kAnyMetadata, entry));
  if (entry.changes_traits()) return;
  if (entry.changes_data()) {
    if (!profile.reordered_writes) visit(Key(Thing::kData, entry.inode));
    // Where blocks are never written in place, a new one is found through the metadata of its time.
    if (!profile.torn_blocks) visit(Key(Thing::kShrinking, entry.inode));
    return;
  }
  if (!entry.removed.name.empty()) visit(Key(Thing::kName, entry.removed, entry.inode));
  if (!entry.added.name.empty()) visit(Key(Thing::kVacancy, entry.added));
  if (entry.exchanges) visit(Key(Thing::kName, entry.added, *entry.replaced));
  for (const Inode inode : entry.reached_through) visit(Key(Thing::kPathTo, inode));
  if (entry.kind == Entry::Kind::kUnlink && entry.traits.is_directory)
    visit(Key(Thing::kEmptying, entry.inode));
  if (!profile.directory_before_append) visit(Key(Thing::kAnyAppend, entry));
  if (entry.replaced && !entry.exchanges && !profile.rename_before_data)
    visit(Key(profile.rename_before_blocks ? Thing::kNewLength : Thing::kNewBlocks, entry.inode));
}

}  // namespace

bool IsOrderedMetadata(const Profile& profile, const Pending& operation) {
  return !profile.reordered_metadata && IsMetadata(operation);
}

void EarlierOperations::Add(const Pending& earlier, Fate fate) {
  const Entry& entry = *earlier.entry;
  // All of that has persisted. It is an earlier truncation's zeros that have not.
  if (entry.kind == Entry::Kind::kResize && fate == Fate::kStale) return;
  ForEachProvided(earlier, [&](uint64_t key) { provided_.insert(key); });
  const bool ends_early = fate == Fate::kLost || fate == Fate::kCut || fate == Fate::kTornAndCut;
  if (ends_early && earlier.is_append() && IsDelayed(earlier))
    provided_.insert(Key(Thing::kNewLength, entry.inode));
  if (entry.kind == Entry::Kind::kResize && !entry.blocks.empty())
    provided_.insert(Key(Thing::kCutBlock, entry.inode));
}

bool EarlierOperations::ForceLossOf(const Pending& later, std::optional<Fate> planned) const {
  if (provided_.empty()) return false;
  const Entry& entry = *later.entry;
  // The zeros that a truncation puts into its last block are data, and wait for no journal.
  if (entry.kind == Entry::Kind::kResize && planned == Fate::kZeroed) return false;
  // An append that cannot lengthen its file leaves nothing, unless it also lands on old bytes.
  if (!profile_.reordered_metadata && later.is_append() &&
      entry.offset >= entry.file_length_before &&
      provided_.contains(Key(Thing::kAnyMetadata, entry)) &&
      !provided_.contains(Key(Thing::kCutBlock, entry.inode)))
    return true;
  bool required = false;
  ForEachNeeded(profile_, later,
                [&](uint64_t key) { required = required || provided_.contains(key); });
  return required;
}

void LaterOperations::Add(const Pending& later) {
  ForEachNeeded(profile_, later, [&](uint64_t key) { needed_.insert(key); });
  if (!profile_.reordered_metadata && later.is_append())
    needed_.insert(Key(Thing::kAnyMetadata, *later.entry));
}

bool LaterOperations::AnyRequiresLengthOf(const Pending& earlier) const {
  return earlier.is_append() && IsDelayed(earlier) &&
         needed_.contains(Key(Thing::kNewLength, earlier.entry->inode));
}

bool LaterOperations::AnyRequires(const Pending& earlier) const {
  bool required = false;
  if (!needed_.empty())
    ForEachProvided(earlier, [&](uint64_t key) { required = required || needed_.contains(key); });
  return required;
}

}  // namespace unplug::faults
