#include "faults/system/real_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstring>
#include <filesystem>

#include "faults/system/mirror.h"

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBlocksPerRead = 64;
constexpr size_t kBlocksPerWrite = 256;

FileContent MapFile(const fs::path& path) {
  FileContent content;
  const uint64_t length = fs::file_size(path);
  if (length == 0) return content;
  const Descriptor file(Checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path.native()));
  void* address = mmap(nullptr, length, PROT_READ, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) ThrowErrno("read", path.native());
  const std::shared_ptr<void> mapping(address, [length](void* start) { munmap(start, length); });
  content.Resize(length);
  for (uint64_t index = 0; index * kBlockBytes < length; ++index) {
    content.CopyFrom(Block({mapping, static_cast<const BlockBytes*>(address) + index}), index);
  }
  return content;
}

Descriptor MustOpen(int directory, const std::string& name, const std::string& path) {
  Descriptor file = OpenToRead(directory, name);
  if (!file) ThrowErrno("read", path);
  return file;
}

// Lets the owner into a directory for as long as it lives.
class Entered {
 public:
  Entered(Descriptor directory, mode_t mode) : directory_(std::move(directory)), mode_(mode) {
    if ((mode_ & S_IXUSR) == 0) fchmod(get(), mode_ | S_IXUSR);
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    if ((mode_ & S_IXUSR) == 0) fchmod(get(), mode_);
  }

  int get() const { return directory_.get(); }

 private:
  Descriptor directory_;
  mode_t mode_;
};

struct Reader {
  void Read(int directory, Inode parent, const std::string& prefix, int depth) {
    if (depth == kMaxDepth)
      throw std::runtime_error(
          fmt::format("\"{}\" is more than {} directories deep", prefix, kMaxDepth - 1));
    for (const std::string& name : ListNames(directory)) {
      struct stat status{};
      const std::optional<Traits> traits = ReadTraits(directory, name, status);
      if (!traits) continue;
      const auto [known, is_new] = inodes.try_emplace(IdOf(status));
      if (is_new) known->second = image.Add(*traits);
      const Inode inode = known->second;
      image.Edit(parent).entries[name] = inode;
      if (!is_new) continue;
      image.Edit(inode).label = prefix + name;
      if (traits->is_symlink()) continue;
      Descriptor file = MustOpen(directory, name, prefix + name);
      if (traits->is_directory) {
        Read(Entered(std::move(file), status.st_mode).get(), inode, prefix + name + '/', depth + 1);
        continue;
      }
      CheckFileLength(status.st_size, prefix + name);
      FileContent& content = image.Edit(inode).content;
      content.Resize(status.st_size);
      ForEachBlock(file.get(), 0, content.block_count(),
                   [&](uint64_t index, Bytes bytes) { content.Replace(index, store.Keep(bytes)); });
    }
  }

  BlockStore& store;
  std::map<FileId, Inode>& inodes;
  Image image;
};

std::optional<std::string> DifferenceInFile(int file, uint64_t length, const FileContent& content,
                                            const std::string& path) {
  if (length != content.length())
    return fmt::format("\"{}\" has {} bytes, and not {}", path, length, content.length());
  const std::vector<uint64_t> changed = ChangedBlocks(file, content, 0, content.block_count());
  if (changed.empty()) return std::nullopt;
  return fmt::format("\"{}\" has other bytes in the block at {}", path, changed[0] * kBlockBytes);
}

std::optional<std::string> DifferenceBelow(int directory, const Image& image, Inode parent,
                                           const std::string& prefix) {
  auto unseen = image.Get(parent).entries;
  for (const std::string& name : ListNames(directory)) {
    struct stat status{};
    const std::optional<Traits> traits = ReadTraits(directory, name, status);
    if (!traits) continue;
    const std::string path = prefix + name;
    const auto entry = unseen.extract(name);
    if (!entry) return fmt::format("\"{}\" has appeared", path);
    const Node& node = image.Get(entry.mapped());
    if (node.is_directory != traits->is_directory || node.link_target != traits->link_target)
      return fmt::format("\"{}\" has been replaced", path);
    if (node.is_symlink()) continue;
    Descriptor file = MustOpen(directory, name, path);
    auto difference = node.is_directory
                          ? DifferenceBelow(Entered(std::move(file), status.st_mode).get(), image,
                                            entry.mapped(), path + '/')
                          : DifferenceInFile(file.get(), status.st_size, node.content, path);
    if (difference) return difference;
  }
  if (unseen.empty()) return std::nullopt;
  return fmt::format("\"{}{}\" has gone", prefix, unseen.begin()->first);
}

// Nothing if it cannot be read.
std::optional<std::vector<std::string>> TryListNames(int directory) {
  if (lseek(directory, 0, SEEK_SET) < 0) return std::nullopt;
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 16'384> buffer;
  for (ssize_t size = 0; (size = getdents64(directory, buffer.data(), buffer.size())) != 0;) {
    if (size < 0) return std::nullopt;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer.at(at));
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  return names;
}

bool IsMountPoint(int directory, const std::string& name) {
  struct statx status{};
  return statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::string PathBelow(int directory, const std::string& name) {
  return fmt::format("/proc/self/fd/{}/{}", directory, name);
}

// Leaves out those that we may not read.
Attributes ReadAttributes(const std::string& path, bool follows) {
  const auto list = follows ? listxattr : llistxattr;
  const auto get = follows ? getxattr : lgetxattr;
  Attributes attributes;
  if (list(path.c_str(), nullptr, 0) <= 0) return attributes;
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = list(path.c_str(), names.data(), names.size());
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(std::strlen(&names[at])) + 1) {
    if (const ssize_t length = get(path.c_str(), &names[at], value.data(), value.size());
        length >= 0)
      attributes[&names[at]] = value.substr(0, length);
  }
  return attributes;
}

Traits TraitsOf(const struct stat& status, Attributes attributes) {
  return {.is_directory = S_ISDIR(status.st_mode),
          .access = Access{status.st_mode & ALLPERMS, status.st_uid, status.st_gid},
          .attributes = std::move(attributes),
          .modified = ModificationTime{ModificationTimeOf(status)}};
}

// Those outside "user." take rights that we may lack, as an owner does.
void WriteAttributes(const std::string& path, const Attributes& was, const Attributes& wanted) {
  for (const auto& [name, value] : was) {
    if (!wanted.contains(name)) lremovexattr(path.c_str(), name.c_str());
  }
  for (const auto& [name, value] : wanted) {
    if (lsetxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0) != 0 &&
        name.starts_with("user."))
      ThrowErrno("give a file of a crash state the attribute", name);
  }
}

void WriteBlocks(int file, const FileContent& content, uint64_t first, uint64_t end) {
  std::vector<iovec> pieces;
  size_t bytes = 0;
  for (uint64_t index = first; index < end; ++index) {
    const size_t length = std::min(kBlockBytes, content.length() - index * kBlockBytes);
    pieces.push_back({const_cast<uint8_t*>(content.block(index).bytes().data()), length});
    bytes += length;
  }
  errno = ENOSPC;  // of a short write
  if (pwritev(file, pieces.data(), static_cast<int>(pieces.size()),
              static_cast<off_t>(first * kBlockBytes)) != static_cast<ssize_t>(bytes))
    ThrowErrno("write a file of a crash state");
}

}  // namespace

Image MapDirectory(const std::string& path) {
  Image image;
  std::vector<Inode> parents = {kRootInode};
  const auto options = fs::directory_options::skip_permission_denied |
                       fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry(path, options), end; entry != end; ++entry) {
    if (!entry->is_directory() && !entry->is_regular_file()) continue;
    const Inode inode = image.Add({.is_directory = entry->is_directory()});
    image.Edit(inode).label = entry->path().lexically_relative(path);
    if (entry->is_regular_file()) image.Edit(inode).content = MapFile(entry->path());
    parents.resize(entry.depth() + 1);
    image.Edit(parents.back()).entries[entry->path().filename()] = inode;
    parents.push_back(inode);
  }
  return image;
}

Descriptor ResetDirectory(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    unlink(path.c_str());
    Checked(mkdir(path.c_str(), S_IRWXU), "make", path);
  } else if ((status.st_mode & S_IRWXU) != S_IRWXU) {
    chmod(path.c_str(), S_IRWXU);
  }
  Descriptor directory = OpenDirectory(path);
  EmptyDirectory(directory.get());
  Attributes left = ReadAttributes(directory.path(), true);
  std::erase_if(left,
                [](const auto& attribute) { return attribute.first.starts_with("security."); });
  WriteAttributes(PathBelow(directory.get(), "."), left, {});
  return directory;
}

void WriteDirectory(Image image, const std::string& path) {
  image.Edit(kRootInode).access.reset();
  Mirror(OpenDirectory(path).get()).Materialize(image);
}

void CheckFileLength(uint64_t length, std::string_view name, uint64_t most) {
  if (length <= most) return;
  throw std::runtime_error(
      fmt::format("\"{}\" is longer than the limit of {} GiB, holes included", name, most >> 30));
}

Descriptor OpenDirectory(const std::string& path) {
  return Descriptor(Checked(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open", path));
}

Descriptor OpenToRead(int directory, const std::string& name) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
  Descriptor file(openat(directory, name.c_str(), kFlags));
  struct stat status{};
  if (file || errno != EACCES || fstatat(directory, name.c_str(), &status, 0) != 0 ||
      fchmodat(directory, name.c_str(), status.st_mode | S_IRUSR, 0) != 0)
    return file;
  file = Descriptor(openat(directory, name.c_str(), kFlags));
  fchmodat(directory, name.c_str(), status.st_mode, 0);
  return file;
}

std::vector<std::string> ListNames(int directory) {
  std::optional<std::vector<std::string>> names = TryListNames(directory);
  if (!names) ThrowErrno("list a directory");
  std::ranges::sort(*names);
  return std::move(*names);
}

int64_t ModificationTimeOf(const struct stat& status) {
  // 64 bits of nanoseconds reach about 292 years to either side of 1970.
  constexpr int64_t kMaxSeconds = INT64_MAX / std::nano::den - 1;
  return std::clamp<int64_t>(status.st_mtim.tv_sec, -kMaxSeconds, kMaxSeconds) * std::nano::den +
         status.st_mtim.tv_nsec;
}

timespec ToTimespec(int64_t nanoseconds) {
  const std::chrono::nanoseconds time(nanoseconds);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {seconds.count(), (time - seconds).count()};
}

Traits ReadTraits(int node) {
  struct stat status{};
  Checked(fstat(node, &status), "look at a file");
  return TraitsOf(status, ReadAttributes(fmt::format("/proc/self/fd/{}", node), true));
}

void WriteTraits(int directory, const std::string& name, const Traits& was, const Traits& wanted) {
  if (const std::optional<Access>& access = wanted.access) {
    // Only root can give a file away, and nobody else needs to.
    if (access->owner != geteuid() || access->group != getegid() || geteuid() == 0)
      std::ignore =
          fchownat(directory, name.c_str(), access->owner, access->group, AT_SYMLINK_NOFOLLOW);
    if (!was.attributes.empty() || !wanted.attributes.empty()) {
      if (!wanted.is_symlink()) fchmodat(directory, name.c_str(), S_IRWXU, 0);
      WriteAttributes(PathBelow(directory, name), was.attributes, wanted.attributes);
    }
  }
  if (wanted.modified) {
    const std::array times = {timespec{0, UTIME_OMIT}, ToTimespec(wanted.modified->nanoseconds)};
    Checked(utimensat(directory, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
            "set the time of", name);
  }
  if (wanted.access && !wanted.is_symlink())
    Checked(fchmodat(directory, name.c_str(), wanted.access->mode, 0), "set the mode of", name);
}

std::optional<Traits> ReadTraits(int directory, const std::string& name, struct stat& status) {
  if (fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  Traits traits = TraitsOf(status, ReadAttributes(PathBelow(directory, name), false));
  if (S_ISLNK(status.st_mode)) {
    std::array<char, PATH_MAX> target{};
    traits.link_target.assign(
        target.data(),
        Checked(readlinkat(directory, name.c_str(), target.data(), target.size()), "read", name));
  }
  return traits.is_file() && !S_ISREG(status.st_mode) ? std::nullopt : std::optional(traits);
}

void ForEachBlock(int file, uint64_t first, uint64_t end,
                  const std::function<void(uint64_t, Bytes)>& visit) {
  std::vector<uint8_t> buffer(std::min(end - std::min(first, end), kBlocksPerRead) * kBlockBytes);
  for (uint64_t index = first; index < end;) {
    const off_t data = lseek(file, static_cast<off_t>(index * kBlockBytes), SEEK_DATA);
    if (data < 0 && errno == ENXIO) return;
    if (data > 0) index = std::min<uint64_t>(data / kBlockBytes, end);
    const MutableBytes part(buffer.data(), std::min(end - index, kBlocksPerRead) * kBlockBytes);
    std::ranges::fill(part.subspan(ReadAt(file, index * kBlockBytes, part)), 0);
    for (size_t at = 0; at < part.size(); at += kBlockBytes, ++index)
      visit(index, part.subspan(at, kBlockBytes));
  }
}

std::vector<uint64_t> ChangedBlocks(int file, const FileContent& content, uint64_t first,
                                    uint64_t end) {
  const uint64_t zeros = Block().hash();
  std::vector<uint64_t> changed;
  const auto compare = [&](uint64_t index, uint64_t hash) {
    if (hash != (index < content.block_count() ? content.block(index).hash() : zeros))
      changed.push_back(index);
  };
  uint64_t next = first;
  ForEachBlock(file, first, end, [&](uint64_t index, Bytes bytes) {
    for (; next < index; ++next) compare(next, zeros);
    compare(next++, Hash(bytes));
  });
  for (; next < end; ++next) compare(next, zeros);
  return changed;
}

void PatchFile(int file, const FileContent& was, const FileContent& wanted, std::string_view name) {
  if (wanted.length() != was.length())
    Checked(ftruncate(file, static_cast<off_t>(wanted.length())), "resize", name);
  const Block zeros;
  const auto differs = [&](uint64_t index) {
    const Block& old = index < was.block_count() ? was.block(index) : zeros;
    return !old.Shares(wanted.block(index)) && old.hash() != wanted.block(index).hash();
  };
  for (uint64_t first = 0, end = 0; first < wanted.block_count();
       first = std::max(end, first + 1)) {
    end = first = wanted.SkipShared(was, first);
    while (end < wanted.block_count() && end - first < kBlocksPerWrite && differs(end)) ++end;
    if (end > first) WriteBlocks(file, wanted, first, end);
  }
}

Image ReadDirectory(int root, BlockStore& store, std::map<FileId, Inode>& inodes) {
  struct stat status{};
  Checked(fstat(root, &status), "read a directory");
  Reader reader{store, inodes};
  inodes[IdOf(status)] = kRootInode;
  static_cast<Traits&>(reader.image.Edit(kRootInode)) = ReadTraits(root);
  reader.Read(root, kRootInode, "", 0);
  return std::move(reader.image);
}

std::optional<std::string> FirstDifference(int root, const Image& image) {
  return DifferenceBelow(root, image, kRootInode, "");
}

void EmptyDirectory(int directory) {
  fchmod(directory, S_IRWXU);
  for (const std::string& name : TryListNames(directory).value_or(std::vector<std::string>())) {
    if (unlinkat(directory, name.c_str(), 0) == 0) continue;
    const std::string path = PathBelow(directory, name);
    while (IsMountPoint(directory, name) &&
           umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) {
    }
    if (IsMountPoint(directory, name) || unlinkat(directory, name.c_str(), 0) == 0 ||
        errno != EISDIR)
      continue;
    fchmodat(directory, name.c_str(), S_IRWXU, 0);
    EmptyDirectory(
        Descriptor(openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC))
            .get());
    unlinkat(directory, name.c_str(), AT_REMOVEDIR);
  }
}

std::string RealPath(const std::string& path) {
  return ReadLink(Descriptor(open(path.c_str(), O_PATH | O_CLOEXEC)).path()).value_or("");
}

std::optional<std::string> ReadLink(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  return length < 0 ? std::nullopt : std::optional(std::string(target.data(), length));
}

}  // namespace unplug::faults
