#include "faults/dependencies.h"

namespace unplug::faults {
namespace {

// An operation requires each earlier one that provides a thing that it needs, at a lower level.
// Only a file's end has levels, which are offsets.
enum class Thing : uint8_t {
  kAnyName,
  kAnyAppend,
  kName,      // the state of one name in one directory
  kPathTo,    // a name for the inode
  kEmptying,  // of the directory
  kData,      // of the file
  kEnd,       // of the file
};

uint64_t Key(Thing thing, Inode inode = {}) {
  return Mix(static_cast<uint64_t>(thing), static_cast<uint64_t>(inode));
}

template <typename Visit>
void ForEachName(const Entry& entry, uint64_t level, const Visit& visit) {
  for (const DirectoryName* name : {&entry.added, &entry.removed}) {
    if (!name->name.empty())
      visit(Mix(Key(Thing::kName, name->directory), Hash(name->name)), level);
  }
}

template <typename Visit>
void ForEachProvided(const Pending& operation, const Visit& visit) {
  const Entry& entry = *operation.entry;
  if (operation.stranded) return;
  if (entry.changes_names()) {
    visit(Key(Thing::kAnyName), 0);
    ForEachName(entry, 0, visit);
    if (!entry.added.name.empty()) visit(Key(Thing::kPathTo, entry.inode), 0);
    if (!entry.removed.name.empty()) visit(Key(Thing::kEmptying, entry.removed.directory), 0);
    return;
  }
  visit(Key(Thing::kData, entry.inode), 0);
  if (!operation.is_append()) return;
  visit(Key(Thing::kAnyAppend), 0);
  visit(Key(Thing::kEnd, entry.inode), entry.file_length_before);
}

template <typename Visit>
void ForEachNeeded(const Profile& profile, const Pending& operation, const Visit& visit) {
  const Entry& entry = *operation.entry;
  if (entry.changes_data()) {
    if (!profile.reordered_overwrites) visit(Key(Thing::kData, entry.inode), 1);
    if (!profile.append_zeros) visit(Key(Thing::kEnd, entry.inode), entry.end());
    return;
  }
  ForEachName(entry, 1, visit);
  for (const Inode inode : entry.reached_through) visit(Key(Thing::kPathTo, inode), 1);
  if (entry.kind == Entry::Kind::kUnlink && entry.traits.is_directory)
    visit(Key(Thing::kEmptying, entry.inode), 1);
  if (!profile.reordered_directory) visit(Key(Thing::kAnyName), 1);
  if (!profile.directory_before_append) visit(Key(Thing::kAnyAppend), 1);
  if (entry.replaces && !profile.rename_before_data) visit(Key(Thing::kData, entry.inode), 1);
}

}  // namespace

void EarlierOperations::Add(const Pending& earlier) {
  ForEachProvided(earlier, [&](uint64_t key, uint64_t level) {
    uint64_t& lowest = lowest_.try_emplace(key, level).first->second;
    lowest = std::min(lowest, level);
  });
}

bool EarlierOperations::AnyRequiredBy(const Pending& later) const {
  if (lowest_.empty()) return false;
  bool required = false;
  ForEachNeeded(profile_, later, [&](uint64_t key, uint64_t level) {
    const auto found = lowest_.find(key);
    required = required || (found != lowest_.end() && found->second < level);
  });
  return required;
}

void LaterOperations::Add(const Pending& later) {
  ForEachNeeded(profile_, later, [&](uint64_t key, uint64_t level) {
    uint64_t& highest = highest_[key];
    highest = std::max(highest, level);
  });
}

bool LaterOperations::AnyRequires(const Pending& earlier) const {
  if (highest_.empty()) return false;
  bool required = false;
  ForEachProvided(earlier, [&](uint64_t key, uint64_t level) {
    const auto found = highest_.find(key);
    required = required || (found != highest_.end() && level < found->second);
  });
  return required;
}

}  // namespace unplug::faults
