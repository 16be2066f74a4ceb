#include "faults/system/playback.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <cstdio>
#include <set>

#include "faults/system/descriptor.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

std::string WordOf(std::integral auto number) { return std::to_string(number); }
std::string WordOf(std::string_view text) {
  std::string word = "=";
  for (const unsigned char c : text)
    word += c > ' ' && c < 127 && c != '%' ? std::string(1, static_cast<char>(c))
                                           : fmt::format("%{:02x}", c);
  return word;
}

class Player {
 public:
  Player(const Journal& journal, Sequence point, int root, const EarlyBlocks& early,
         PlayedCalls* played)
      : journal_(journal), point_(point), root_(root), early_(early), played_(played) {
    for (const auto& [write, blocks] : early) in_single_blocks_.insert(journal.At(write).inode);
    for (Sequence at = journal.start().next_sequence(); at < point; ++at) {
      const Entry& entry = journal.At(at);
      if (entry.kind == Entry::Kind::kPromise) continue;
      if (entry.kind != Entry::Kind::kRename && entry.kind != Entry::Kind::kUnlink)
        last_use_[entry.inode] = at;
      if (entry.changes_names())
        last_use_[entry.added.directory] = last_use_[entry.removed.directory] = at;
    }
    const Image& start = journal.start().durable();
    for (const auto& [inode, at] : last_use_) {
      if (start.Has(inode)) Open(inode, root, start.Get(inode).label, start.Get(inode), 0);
      if (start.Has(inode) && in_single_blocks_.contains(inode))
        Call("posix_fadvise", posix_fadvise, Of(inode), 0, 0, POSIX_FADV_DONTNEED);
    }
  }

  void Run() {
    for (Sequence at = journal_.start().next_sequence(); at < point_; ++at) {
      const Entry& entry = journal_.At(at);
      Checked(Perform(entry), "play", Describe(entry, "a file"));
      if (early_.contains(at)) WriteBack(Of(entry.inode), early_.at(at));
      // Closing a file can start its write-back, so each is closed about when the program did.
      if (last_use_[entry.inode] != at || !open_.contains(entry.inode)) continue;
      Note("close", Of(entry.inode));
      open_.erase(entry.inode);
    }
  }

 private:
  int Of(Inode inode) const { return open_.at(inode).get(); }

  int NumberOf(int file) const { return file == root_ ? 0 : file; }

  void Note(const char* name, int file, const auto&... arguments) const {
    if (played_ == nullptr) return;
    played_->lines += fmt::format("{} {}", name, NumberOf(file));
    (..., (played_->lines += ' ' + WordOf(arguments)));
    played_->lines += '\n';
  }

  int Call(const char* name, auto function, int file, auto... arguments) const {
    Note(name, file, arguments...);
    return function(file, arguments...);
  }

  int Rename(int from, const char* old_name, int to, const char* new_name, unsigned flags) const {
    Note("renameat2", from, old_name, NumberOf(to), new_name, flags);
    return renameat2(from, old_name, to, new_name, flags);
  }

  int AddName(int file, int directory, const char* name) const {
    Note("linkat", file, NumberOf(directory), name);
    return linkat(file, "", directory, name, AT_EMPTY_PATH);
  }

  void WriteBack(int file, const std::vector<uint64_t>& blocks) const {
    for (const uint64_t block : blocks) {
      Note("sync_file_range", file, block * kBlockBytes, kBlockBytes);
      Checked(sync_file_range(file, static_cast<off_t>(block * kBlockBytes), kBlockBytes,
                              SYNC_FILE_RANGE_WRITE_AND_WAIT),
              "write a block back");
    }
  }

  void Open(Inode inode, int directory, const std::string& name, const Traits& traits, int flags) {
    flags |= traits.is_file() ? O_RDWR : traits.is_directory ? O_RDONLY : O_PATH | O_NOFOLLOW;
    open_[inode] =
        Descriptor(Checked(openat(directory, name.c_str(), flags | O_CLOEXEC, 0666), "open", name));
    Note("open", directory, Of(inode), name, flags);
  }

  int64_t Perform(const Entry& entry) {
    const char* added = entry.added.name.c_str();
    const char* removed = entry.removed.name.c_str();
    switch (entry.kind) {
      case Entry::Kind::kWrite:
        return Write(entry);
      case Entry::Kind::kResize:
        return Call("ftruncate", ftruncate, Of(entry.inode),
                    static_cast<off_t>(entry.file_length_after));
      case Entry::Kind::kReserve:
        if (entry.length == 0) return 0;
        return Call("fallocate", fallocate, Of(entry.inode), FALLOC_FL_KEEP_SIZE,
                    static_cast<off_t>(entry.offset), static_cast<off_t>(entry.length));
      case Entry::Kind::kCreate:
        return Create(entry);
      case Entry::Kind::kLink:
        return Link(entry);
      case Entry::Kind::kUnlink:
        return Call("unlinkat", unlinkat, Of(entry.removed.directory), removed,
                    entry.traits.is_directory ? AT_REMOVEDIR : 0);
      case Entry::Kind::kRename:
        return Rename(Of(entry.removed.directory), removed, Of(entry.added.directory), added,
                      entry.exchanges ? RENAME_EXCHANGE : 0);
      case Entry::Kind::kSync:
        return Sync(entry);
      case Entry::Kind::kAccess:
      case Entry::Kind::kAttribute:
      case Entry::Kind::kTime:
        return SetTraits(entry);
      default:
        return 0;
    }
  }

  // Gives the inode the entry's traits, also if the entry has just made it.
  int SetTraits(const Entry& entry) const {
    const int file = Of(entry.inode);
    const std::string path = open_.at(entry.inode).path();
    if (const std::optional<Access>& access = entry.traits.access) {
      Note("chown", file, access->owner, access->group);
      if (chown(path.c_str(), access->owner, access->group) != 0) return -1;
      // It fails for a symlink, which has no mode.
      if (fchmod(file, access->mode) == 0) Note("chmod", file, access->mode);
    }
    if (entry.kind == Entry::Kind::kAttribute && entry.traits.attributes.empty()) {
      Note("removexattr", file, entry.text);
      return removexattr(path.c_str(), entry.text.c_str());
    }
    for (const auto& [name, value] : entry.traits.attributes) {
      Note("setxattr", file, name, value);
      if (setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0) != 0) return -1;
    }
    if (entry.kind != Entry::Kind::kTime) return 0;
    Note("utime", file, entry.modified.value());
    return utimensat(AT_FDCWD, path.c_str(),
                     std::array{timespec{0, UTIME_OMIT}, ToTimespec(entry.modified.value())}.data(),
                     0);
  }

  // One that replaces a file stands for a rename from outside the disk.
  int Link(const Entry& entry) const {
    constexpr const char* kOutside = "../moved-in";
    const int directory = Of(entry.added.directory);
    if (!entry.replaced) return AddName(Of(entry.inode), directory, entry.added.name.c_str());
    if (AddName(Of(entry.inode), root_, kOutside) != 0) return -1;
    return Rename(root_, kOutside, directory, entry.added.name.c_str(), 0);
  }

  int Create(const Entry& entry) {
    const Traits& traits = entry.traits;
    if (entry.added.name.empty()) {
      if (!traits.is_file())
        throw std::runtime_error("the program moved a directory or a symlink in from outside");
      Open(entry.inode, root_, ".", traits, O_TMPFILE);
      return SetTraits(entry);
    }
    const int directory = Of(entry.added.directory);
    const char* name = entry.added.name.c_str();
    if (traits.is_directory && Call("mkdirat", mkdirat, directory, name, 0777) != 0) return -1;
    if (traits.is_symlink()) Note("symlinkat", directory, name, traits.link_target);
    if (traits.is_symlink() && symlinkat(traits.link_target.c_str(), directory, name) != 0)
      return -1;
    Open(entry.inode, directory, name, traits, traits.is_file() ? O_CREAT | O_EXCL : 0);
    return SetTraits(entry);
  }

  int64_t Write(const Entry& entry) const {
    const bool synchronous = entry.sequence + 1 < point_ &&
                             journal_.At(entry.sequence + 1).kind == Entry::Kind::kSync &&
                             journal_.At(entry.sequence + 1).scope == SyncScope::kLastWrite;
    const size_t most_pieces = in_single_blocks_.contains(entry.inode) ? 1 : IOV_MAX;
    std::vector<iovec> pieces;
    for (uint64_t at = entry.offset, start = at; at < entry.end();) {
      const Bytes block = entry.blocks[at / kBlockBytes - entry.offset / kBlockBytes].bytes();
      const uint64_t length = std::min(kBlockBytes - at % kBlockBytes, entry.end() - at);
      pieces.push_back({const_cast<uint8_t*>(&block[at % kBlockBytes]), length});
      if (played_ != nullptr)
        played_->data.Write(played_->data.length(), block.subspan(at % kBlockBytes, length));
      at += length;
      if (pieces.size() < most_pieces && at < entry.end()) continue;
      Note("pwritev", Of(entry.inode), start, at - start, synchronous ? RWF_DSYNC : 0);
      errno = ENOSPC;  // of a short write
      if (pwritev2(Of(entry.inode), pieces.data(), static_cast<int>(pieces.size()),
                   static_cast<off_t>(start),
                   synchronous ? RWF_DSYNC : 0) != static_cast<ssize_t>(at - start))
        return -1;
      pieces.clear();
      start = at;
    }
    return 0;
  }

  int Sync(const Entry& entry) const {
    if (entry.outcome != SyncOutcome::kDone || entry.scope == SyncScope::kLastWrite) return 0;
    if (entry.scope == SyncScope::kFlagged && journal_.start().profile().sync_flag_ignored)
      return 0;
    if (entry.scope == SyncScope::kEverything) return Call("syncfs", syncfs, root_);
    const int file = Of(entry.inode);
    if (entry.scope != SyncScope::kRange)
      return entry.data_only ? Call("fdatasync", fdatasync, file) : Call("fsync", fsync, file);
    Note("msync", file, entry.offset, entry.length);
    void* range =
        mmap(nullptr, entry.length, PROT_READ, MAP_SHARED, file, static_cast<off_t>(entry.offset));
    if (range == MAP_FAILED) return -1;
    const int result = msync(range, entry.length, MS_SYNC);
    munmap(range, entry.length);
    return result;
  }

  const Journal& journal_;
  Sequence point_;
  int root_;
  const EarlyBlocks& early_;
  PlayedCalls* played_;
  // The kernel caches a large write in large pieces, and writes each back whole. So the files with
  // early blocks are written one block at a time.
  std::set<Inode> in_single_blocks_;
  std::map<Inode, Sequence> last_use_;
  std::map<Inode, Descriptor> open_;
};

}  // namespace

void Play(const Journal& journal, Sequence point, int root, const EarlyBlocks& early,
          PlayedCalls* played) {
  Player(journal, point, root, early, played).Run();
}

}  // namespace unplug::faults
