// One thing that a workload did to its files, or one promise that it made.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "faults/model/image.h"

namespace unplug::faults {

// An entry's number. It counts on across crashes.
using Sequence = uint64_t;
inline constexpr Sequence kNever = UINT64_MAX;

struct DirectoryName {
  Inode directory{};
  std::string name;  // empty for none
  friend auto operator<=>(const DirectoryName&, const DirectoryName&) = default;
};

enum class SyncScope : uint8_t {
  kInode,       // fsync, fdatasync: a file's data and length, or a directory's entries
  kLastWrite,   // O_SYNC and its kin: the inode's latest covered write alone
  kEverything,  // sync, syncfs: all on the inode's disk
  kRange,       // msync: the blocks in the entry's range
  kFlagged,     // as kInode, where the profile heeds chattr for names and lengths
  kOutside,     // what the inode holds so far was durable before it was moved onto this disk
};

enum class SyncOutcome : uint8_t { kDone, kFailed, kDropped };

struct Entry {
  enum class Kind : uint8_t {
    kWrite,
    kResize,  // ftruncate, fallocate
    kCreate,  // a new inode, with a name
    kLink,
    kUnlink,
    kRename,
    kSync,
    kPromise,
    kAccess,     // chmod, chown
    kAttribute,  // sets or removes the extended attribute that `text` names
    kTime,       // utimes
    // fallocate sets blocks aside; a crash has nothing of that to take. With no length, it has
    // punched or zeroed a range up to the offset.
    kReserve,
  };

  bool changes_data() const { return kind == Kind::kWrite || kind == Kind::kResize; }
  bool changes_names() const { return kind >= Kind::kCreate && kind <= Kind::kRename; }
  bool changes_traits() const { return kind >= Kind::kAccess && kind <= Kind::kTime; }
  bool changes_anything() const { return changes_data() || changes_names() || changes_traits(); }
  uint64_t end() const { return offset + length; }
  // Whether this sync began after that entry's call had completed.
  bool Follows(Sequence entry) const {
    return entry < covers_before && !std::ranges::binary_search(misses, entry);
  }
  // Makes a sync fit a journal in which each entry has the number that `moved` returns for it.
  template <typename Moved>
  void Renumber(const Moved& moved) {
    if (kind == Kind::kSync) covers_before = moved(covers_before);
    std::ranges::transform(misses, misses.begin(), moved);
  }
  // Returns the file or directory whose sync makes it durable. For a rename, that is the new
  // directory.
  Inode owner() const {
    if (!changes_names()) return inode;
    return added.name.empty() ? removed.directory : added.directory;
  }

  Kind kind{};
  Sequence sequence = 0;
  Inode inode{};
  uint8_t disk = 0;  // the inode's; no sync and no order reaches from one disk to another
  // The user does not care what becomes of it, so it is harmed only where another loss forces that.
  bool ignored = false;

  // Data. `blocks` are those that it touched, from the one at `offset` on, as they stood after it:
  // the kernel writes cached sectors, not system calls. A resize has an offset at the new length.
  uint64_t offset = 0;
  uint64_t length = 0;
  uint64_t file_length_before = 0;
  uint64_t file_length_after = 0;
  std::vector<Block> blocks;
  std::array<Block, 2> edges_before;  // a write's first and last block, as they stood before it
  bool mapped = false;    // stores through a mapping, made at some time since the last look at it
  bool reserved = false;  // within blocks that fallocate had set aside

  // The modification time that it gave its file or, for a change of names, its directories.
  std::optional<int64_t> modified;

  // Names.
  DirectoryName removed;
  DirectoryName added;
  Traits traits;                  // of a new inode; or the new value of the trait that it changes
  std::optional<Inode> replaced;  // what `added` stood for
  bool exchanges = false;         // and that takes the name `removed`
  // It persists only with the names of these: a link's file, and the directories above the new
  // name of a file that leaves its directory.
  std::vector<Inode> reached_through;

  // Syncs cover only what had completed when they began.
  SyncScope scope{};
  bool data_only = false;  // fdatasync and its kin
  SyncOutcome outcome{};
  Sequence covers_before = 0;
  // Earlier entries, in rising order, of asynchronous calls that nobody had seen complete by then.
  std::vector<Sequence> misses;

  // The path that was added or removed, a sync's site, or the words of a promise.
  std::string text;
};

// Performs a create, link, unlink or rename. The inode must exist.
void ChangeNames(const Entry& entry, Image& image);

// Performs a change of a mode, an owner, an attribute or a time.
void ChangeTraits(const Entry& entry, Image& image);
// Gives the node the entry's modification time, unless it has that of a later entry.
void SetTime(const Entry& entry, Node& node);

// Returns the entry as one line for people. `label` names its inode.
std::string Describe(const Entry& entry, const std::string& label);
// Does the same. `image` has the labels of the entry's time or later.
inline std::string Describe(const Entry& entry, const Image& image) {
  return Describe(entry, image.Get(entry.inode).label);
}

}  // namespace unplug::faults
