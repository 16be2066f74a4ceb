#include "faults/dependencies.h"

namespace unplug::faults {
namespace {

// An operation requires each earlier one that provides a thing that it needs.
enum class Thing : uint8_t {
  kAnyName,
  kAnyAppend,
  kName,       // for one inode
  kVacancy,    // of a name, which a file that must not vanish has left
  kPathTo,     // any name for the inode
  kEmptying,   // of the directory
  kShrinking,  // of the file
  kData,       // of the file
  kNewBlocks,  // the same, but not in place
};

uint64_t Key(Thing thing, Inode inode = {}) {
  return Mix(static_cast<uint64_t>(thing), static_cast<uint64_t>(inode));
}

uint64_t Key(Thing thing, const DirectoryName& name, Inode inode = {}) {
  return Mix(Mix(Key(thing, inode), static_cast<uint64_t>(name.directory)), Hash(name.name));
}

template <typename Visit>
void ForEachProvided(const Pending& operation, const Visit& visit) {
  const Entry& entry = *operation.entry;
  if (operation.stranded) return;
  if (entry.changes_data()) {
    visit(Key(Thing::kData, entry.inode));
    if (entry.file_length_after < entry.file_length_before)
      visit(Key(Thing::kShrinking, entry.inode));
    if (operation.is_append()) visit(Key(Thing::kAnyAppend));
    if (operation.is_append() || !operation.in_place) visit(Key(Thing::kNewBlocks, entry.inode));
    return;
  }
  visit(Key(Thing::kAnyName));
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
  if (!profile.reordered_directory) visit(Key(Thing::kAnyName));
  if (!profile.directory_before_append) visit(Key(Thing::kAnyAppend));
  if (entry.replaced && !profile.rename_before_data) visit(Key(Thing::kNewBlocks, entry.inode));
}

}  // namespace

void EarlierOperations::Add(const Pending& earlier) {
  ForEachProvided(earlier, [&](uint64_t key) { provided_.insert(key); });
}

bool EarlierOperations::AnyRequiredBy(const Pending& later) const {
  bool required = false;
  if (!provided_.empty())
    ForEachNeeded(profile_, later,
                  [&](uint64_t key) { required = required || provided_.contains(key); });
  return required;
}

void LaterOperations::Add(const Pending& later) {
  ForEachNeeded(profile_, later, [&](uint64_t key) { needed_.insert(key); });
}

bool LaterOperations::AnyRequires(const Pending& earlier) const {
  bool required = false;
  if (!needed_.empty())
    ForEachProvided(earlier, [&](uint64_t key) { required = required || needed_.contains(key); });
  return required;
}

}  // namespace unplug::faults
