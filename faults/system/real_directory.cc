#include "faults/system/real_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "faults/system/mirror.h"

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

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

// Returns the directory's names, or nothing if it cannot be read.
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
  ClearAttributes(directory);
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
