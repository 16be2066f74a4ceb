#include "faults/process/directory_tracker.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

constexpr size_t kMaxReaders = 128;

uint64_t LengthOf(const DirectoryTracker::File& file) {
  return StatusOfOpen(file.reader->get()).st_size;
}

void CountNames(const Image& image, Inode directory, std::map<Inode, int>& counts) {
  for (const auto& [name, child] : image.Get(directory).entries) {
    ++counts[child];
    CountNames(image, child, counts);
  }
}

void PutOnDisk(Image& image, Inode inode, uint8_t disk) {
  image.Edit(inode).disk = disk;
  for (const auto& [name, child] : image.Get(inode).entries) PutOnDisk(image, child, disk);
}

// Disks count from one if there are several.
Image WithDisks(Image image, bool has_disks) {
  uint8_t disk = 0;
  for (const auto& [name, child] : image.Get(kRootInode).entries) {
    if (has_disks) PutOnDisk(image, child, ++disk);
  }
  return image;
}

}  // namespace

DirectoryTracker::DirectoryTracker(const std::string& directory, BlockStore& store,
                                   const Profile& profile, bool has_disks)
    : directory_(directory),
      store_(store),
      cache_(DiskState(
          profile,
          WithDisks(ReadDirectory(OpenDirectory(directory).get(), store, inodes_), has_disks))) {
  name_counts_[kRootInode] = 1;
  CountNames(cache_.image(), kRootInode, name_counts_);
}

DirectoryTracker::DirectoryTracker(std::string directory, BlockStore& store, PageCache cache)
    : directory_(std::move(directory)), store_(store), cache_(std::move(cache)) {
  name_counts_[kRootInode] = 1;
  CountNames(cache_.image(), kRootInode, name_counts_);
  const Descriptor root = OpenDirectory(directory_);
  struct stat status{};
  fstat(root.get(), &status);
  DirectoryTracker::Recognise(kRootInode, status);
  RecogniseAllBelow(root.get(), kRootInode);
}

std::vector<Inode> DirectoryTracker::DiskRoots() const {
  std::vector<Inode> roots;
  for (const auto& [name, child] : cache_.image().Get(kRootInode).entries) {
    if (DiskOf(child) > 0) roots.push_back(child);
  }
  // The other disks may lie within the first, beside its own files.
  if (roots.empty() || roots.size() < cache_.image().Get(kRootInode).entries.size())
    roots.push_back(kRootInode);
  return roots;
}

bool DirectoryTracker::LiesOn(dev_t device) const {
  struct stat root{};
  stat(directory_.c_str(), &root);
  return root.st_dev == device;
}

void DirectoryTracker::Recognise(Inode inode, const struct stat& status) {
  inodes_[IdOf(status)] = inode;
  name_counts_.try_emplace(inode, 0);
}

void DirectoryTracker::RecogniseAllBelow(int dir, Inode directory) {
  for (const auto& [name, child] : cache_.image().Get(directory).entries) {
    struct stat status{};
    Checked(fstatat(dir, name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "look at", name);
    DirectoryTracker::Recognise(child, status);
    // A crash may have taken its latest name.
    cache_.Relabel(child, PlaceOf({directory, name}).path);
    if (S_ISDIR(status.st_mode)) RecogniseAllBelow(OpenToRead(dir, name).get(), child);
  }
}

std::optional<Inode> DirectoryTracker::Identify(const std::string& path,
                                                const struct stat& status) {
  const auto found = inodes_.find(IdOf(status));
  if (found == inodes_.end() || !IsNode(status)) return std::nullopt;
  // A file with no name is reached through a descriptor, which remembers where it was.
  if (name_counts_.at(found->second) > 0 ||
      ReadLink(path).value_or("").starts_with(directory_ + '/'))
    return found->second;
  return std::nullopt;
}

std::optional<DirectoryTracker::File> DirectoryTracker::Open(const std::string& path,
                                                             const struct stat& status) {
  const std::optional<Inode> inode = Identify(path, status);
  if (!inode || !S_ISREG(status.st_mode)) return std::nullopt;
  if (!readers_.contains(*inode)) {
    Descriptor reader = OpenToRead(AT_FDCWD, path);
    // Another thread may have closed the descriptor, and so the call will fail.
    struct stat opened{};
    if (fstat(reader.get(), &opened) != 0 || IdOf(opened) != IdOf(status)) return std::nullopt;
    if (readers_.size() == kMaxReaders) readers_.clear();
    readers_[*inode] = std::make_shared<const Descriptor>(std::move(reader));
  }
  return File{*inode, readers_[*inode], Pin(*inode)};
}

std::optional<DirectoryTracker::Name> DirectoryTracker::Resolve(std::string path) {
  path.erase(path.find_last_not_of('/') + 1);
  const size_t start = path.rfind('/') + 1;
  const std::string name = path.substr(start);
  Descriptor dir(open(path.substr(0, start).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat status{};
  if (name == "." || name == ".." || fstat(dir.get(), &status) != 0) return std::nullopt;
  const std::optional<Inode> directory = Identify(dir.path(), status);
  if (!directory) return std::nullopt;
  return Name{std::make_shared<const Descriptor>(std::move(dir)), {*directory, name}};
}

void DirectoryTracker::ReadClock(int file) {
  struct stat status{};
  fstat(file, &status);
  cache_.SetClock(ModificationTimeOf(status));
}

void DirectoryTracker::Write(const File& file, uint64_t offset, uint64_t length, bool mapped) {
  ReadClock(file.reader->get());
  CheckFileLength(offset + length, cache_.image().Get(file.inode).label, most_file_bytes_);
  const auto fill = [&](FileContent& content) {
    constexpr uint64_t kPieceBytes = 64 * kBlockBytes;
    std::vector<uint8_t> piece;
    for (uint64_t at = offset, end = offset + length; at < end; at += piece.size()) {
      piece.assign(std::min(end - at, kPieceBytes - at % kPieceBytes), 0);
      ReadAt(file.reader->get(), at, piece);
      content.Resize(std::max(content.length(), at + piece.size()));
      for (uint64_t done = 0, size = 0; done < piece.size(); done += size) {
        const uint64_t index = (at + done) / kBlockBytes;
        const uint64_t within = (at + done) % kBlockBytes;
        size = std::min(piece.size() - done, kBlockBytes - within);
        const Bytes part = Bytes(piece).subspan(done, size);
        content.Replace(index, store_.Keep(size == kBlockBytes
                                               ? part
                                               : content.block(index).With(within, part).bytes()));
      }
    }
  };
  cache_.Write(file.inode, offset, length, fill, mapped);
}

void DirectoryTracker::Wrote(const File& file, uint64_t offset, uint64_t length) {
  Write(file, offset, length, false);
}

void DirectoryTracker::MatchLength(const File& file, bool allocates) {
  const uint64_t length = LengthOf(file);
  CheckFileLength(length, cache_.image().Get(file.inode).label, most_file_bytes_);
  ReadClock(file.reader->get());
  cache_.Resize(file.inode, length, allocates);
}

void DirectoryTracker::MatchBytes(const File& file, uint64_t offset, uint64_t length, bool mapped) {
  const auto content = [&]() -> const FileContent& {
    return cache_.image().Get(file.inode).content;
  };
  uint64_t file_length = LengthOf(file);
  CheckFileLength(file_length, cache_.image().Get(file.inode).label, most_file_bytes_);
  // No store changes the length. A call that does may be under way.
  if (mapped) file_length = std::min(file_length, content().length());
  if (!mapped && file_length < content().length()) MatchLength(file);
  const uint64_t end = std::min(offset + length, file_length);
  const std::vector<uint64_t> changed = ChangedBlocks(
      file.reader->get(), content(), offset / kBlockBytes, (end + kBlockBytes - 1) / kBlockBytes);
  for (size_t first = 0, next = 1; first < changed.size(); first = next++) {
    while (!mapped && next < changed.size() && changed[next] == changed[next - 1] + 1) ++next;
    const uint64_t from = changed[first] * kBlockBytes;
    Write(file, from, std::min((changed[next - 1] + 1) * kBlockBytes, file_length) - from, mapped);
  }
  if (!mapped) MatchLength(file);
}

void DirectoryTracker::MatchTraits(Inode inode, int handle) {
  cache_.SetAccessAndAttributes(inode, ReadTraits(handle));
}

void DirectoryTracker::MatchTime(Inode inode, int handle) {
  const int64_t time = ReadTraits(handle).modified.value().nanoseconds;
  const std::optional<ModificationTime>& known = cache_.image().Get(inode).modified;
  if (known && known->nanoseconds == time) return;
  cache_.SetClock(time);
  cache_.Touch(inode);
}

Place DirectoryTracker::PlaceOf(const DirectoryName& name) const {
  if (name.directory == kRootInode) return {name, name.name};
  return {name, cache_.image().Get(name.directory).label + '/' + name.name};
}

std::optional<Inode> DirectoryTracker::Look(const Name& name, std::optional<Inode> also) const {
  struct stat status{};
  if (!ReadTraits(name.dir->get(), name.name.name, status)) return std::nullopt;
  const auto found = inodes_.find(IdOf(status));
  if (found == inodes_.end() || (name_counts_.at(found->second) == 0 && found->second != also))
    return std::nullopt;
  return found->second;
}

Inode DirectoryTracker::Create(const Place& place, const std::string& path, Traits traits,
                               const struct stat& status) {
  traits.disk =
      DiskOf(cache_.Find({kRootInode, path.substr(0, path.find('/'))}).value_or(kRootInode));
  if (traits.is_directory && std::ranges::count(place.path, '/') + 1 >= most_depth_)
    throw std::runtime_error(
        fmt::format("\"{}\" is more than {} directories deep", place.path, most_depth_ - 1));
  const Inode inode = cache_.Create(place, traits);
  Recognise(inode, status);
  name_counts_[inode] = place.name.name.empty() ? 0 : 1;
  return inode;
}

void DirectoryTracker::AddNameless(const std::string& path) {
  const Descriptor handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (struct stat status{}; fstat(handle.get(), &status) == 0)
    cache_.Relabel(
        Create({},
               std::filesystem::path(ReadLink(path).value_or("")).lexically_relative(directory_),
               ReadTraits(handle.get()), status),
        "a file with no name");
}

void DirectoryTracker::Forget(std::optional<Inode> inode) {
  if (!inode || --name_counts_.at(*inode) > 0) return;
  readers_.erase(*inode);
  // A directory that was moved away takes its files along.
  for (const auto& [name, child] : cache_.image().Get(*inode).entries) Forget(child);
}

void DirectoryTracker::Relabel(Inode inode, const std::string& path) {
  cache_.Relabel(inode, path);
  for (const auto& [name, child] : cache_.image().Get(inode).entries)
    Relabel(child, fmt::format("{}/{}", path, name));
}

void DirectoryTracker::MatchName(const Name& name) {
  ReadClock(name.dir->get());
  const std::optional<Inode> cached = cache_.Find(name.name);
  struct stat status{};
  const std::optional<Traits> traits = ReadTraits(name.dir->get(), name.name.name, status);
  if (traits && !cached) Create(PlaceOf(name.name), PlaceOf(name.name).path, *traits, status);
  if (traits || !cached) return;
  cache_.Remove(PlaceOf(name.name));
  Forget(cached);
}

void DirectoryTracker::NoteSyncedOutside(Inode inode) {
  cache_.Record({.kind = Entry::Kind::kSync,
                 .inode = inode,
                 .scope = SyncScope::kOutside,
                 .covers_before = cache_.journal().next_sequence(),
                 .text = "before it was moved in"});
}

// `synced` is null if all of them are durable.
void DirectoryTracker::BringInBytes(const File& file, const OutsideFiles::Synced* synced) {
  if (synced != nullptr && synced->lacks_blocks)
    throw std::runtime_error(
        fmt::format("\"{}\" was moved in from outside after a large overwrite with no sync, and "
                    "what it held before is not known; make it on the disk under test",
                    cache_.image().Get(file.inode).label));
  const uint64_t length = std::min(LengthOf(file), synced == nullptr ? UINT64_MAX : synced->length);
  CheckFileLength(length, cache_.image().Get(file.inode).label, most_file_bytes_);
  if (length > 0) {
    ReadClock(file.reader->get());
    cache_.Write(file.inode, 0, length, [&](FileContent& content) {
      content.Resize(length);
      ForEachBlock(file.reader->get(), 0, content.block_count(), [&](uint64_t index, Bytes bytes) {
        content.CopyFrom(store_.Keep(bytes), index);
      });
      if (synced == nullptr) return;
      for (const auto& [index, block] : synced->blocks) content.CopyFrom(block, index);
    });
    NoteSyncedOutside(file.inode);
  }
  if (synced != nullptr) MatchBytes(file);
}

void DirectoryTracker::BringInNames(Inode directory, int dir,
                                    const std::set<std::string>& unsynced) {
  const bool sync_covers_name = !cache_.journal().start().profile().synced_file_missing;
  std::array<std::vector<std::string>, 2> durable_and_pending;
  for (const std::string& name : ListNames(dir)) {
    struct stat status{};
    if (!ReadTraits(dir, name, status)) continue;
    const bool is_pending =
        unsynced.contains(name) && !(sync_covers_name && outside_.WasSynced(status));
    durable_and_pending.at(is_pending ? 1 : 0).push_back(name);
  }
  const auto bring_in = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const Place place = PlaceOf({directory, name});
      ReadClock(dir);
      BringIn(dir, name, place, place.path);
    }
  };
  bring_in(durable_and_pending[0]);
  if (!durable_and_pending[0].empty()) NoteSyncedOutside(directory);
  bring_in(durable_and_pending[1]);
}

Inode DirectoryTracker::BringIn(int dir, const std::string& name, const Place& place,
                                const std::string& label) {
  struct stat status{};
  const Traits traits = ReadTraits(dir, name, status).value();
  const OutsideFiles::Synced* synced = outside_.LastSynced(status);
  const Inode inode = Create(
      place, label, synced == nullptr || traits.is_symlink() ? traits : synced->traits, status);
  cache_.Relabel(inode, label);
  if (traits.is_symlink()) return inode;
  const auto opened = std::make_shared<const Descriptor>(OpenToRead(dir, name));
  if (!*opened) ThrowErrno("read", label);
  if (traits.is_file()) {
    BringInBytes({inode, opened}, synced);
  } else {
    BringInNames(inode, opened->get(),
                 synced == nullptr ? std::set<std::string>() : synced->new_names);
  }
  MatchTraits(inode, opened->get());
  MatchTime(inode, opened->get());
  outside_.Forget(status);
  return inode;
}

void DirectoryTracker::MatchLink(const Name& name, std::optional<Inode> source) {
  struct stat status{};
  if (!ReadTraits(name.dir->get(), name.name.name, status)) return MatchName(name);
  const std::optional<Inode> cached = cache_.Find(name.name);
  const std::optional<Inode> real = Look(name, source);
  if (real && real == cached) return;
  const Place place = PlaceOf(name.name);
  const Inode inode = real ? *real : BringIn(name.dir->get(), name.name.name, {}, place.path);
  ReadClock(name.dir->get());
  cache_.Link(inode, place);
  ++name_counts_.at(inode);
  Forget(cached);
}

bool DirectoryTracker::MatchMove(const Name& from, const Name& to) {
  const std::optional<Inode> moved = cache_.Find(from.name);
  const std::optional<Inode> replaced = cache_.Find(to.name);
  if (!moved || moved == replaced || Look(to) != moved) return false;
  ReadClock(to.dir->get());
  const Place old_place = PlaceOf(from.name);
  const Place new_place = PlaceOf(to.name);
  if (replaced && Look(from) == replaced) {
    cache_.Exchange(old_place, new_place);
    Relabel(*replaced, old_place.path);
  } else {
    cache_.Rename(from.name, new_place);
    Forget(replaced);
  }
  Relabel(*moved, new_place.path);
  return true;
}

void DirectoryTracker::MatchRename(const std::optional<Name>& from, const std::optional<Name>& to) {
  if (from && to && MatchMove(*from, *to)) return;
  // One end is outside, or what moved is a socket, or nothing has happened.
  if (to) MatchLink(*to, std::nullopt);
  if (from) MatchLink(*from, std::nullopt);
}

}  // namespace unplug::faults
