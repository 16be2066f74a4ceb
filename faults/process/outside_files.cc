#include "faults/process/outside_files.h"

#include <fcntl.h>

#include <algorithm>

namespace unplug::faults {
namespace {

// Of one file. They are held in memory.
constexpr uint64_t kMaxOldBlocks = (uint64_t{64} << 20) / kBlockBytes;

// Keeps the synced bytes of the blocks in this range, unless it has them already.
void KeepOldBlocks(const std::string& path, uint64_t offset, uint64_t length,
                   OutsideFiles::Synced& synced) {
  if (offset >= synced.length || length == 0 || synced.lacks_blocks) return;
  const uint64_t first = offset / kBlockBytes;
  const uint64_t end =
      (offset + std::min(length, synced.length - offset) + kBlockBytes - 1) / kBlockBytes;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || synced.blocks.size() + end - first > kMaxOldBlocks) {
    synced.lacks_blocks = true;
    synced.blocks.clear();
    return;
  }
  ForEachBlock(file.get(), first, end, [&](uint64_t index, Bytes bytes) {
    if (!synced.blocks.contains(index)) synced.blocks[index] = Block().With(0, bytes);
  });
  for (uint64_t hole = first; hole < end; ++hole) synced.blocks.try_emplace(hole);
}

}  // namespace

OutsideFiles::File* OutsideFiles::Track(const std::string& path, const struct stat& status) {
  if (!is_on_ || (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))) return nullptr;
  const auto [known, is_new] = files_.try_emplace(IdOf(status));
  File& file = known->second;
  if (is_new) file.path = RealPath(path);
  if (file.path.starts_with("/proc/") || file.path.starts_with("/sys/")) return nullptr;
  if (!file.synced) {
    const Descriptor handle(open(path.c_str(), O_PATH | O_CLOEXEC));
    if (!handle) return nullptr;
    file.synced = {ReadTraits(handle.get()), UINT64_MAX};
  }
  // A truncation is taken to persist.
  file.synced->length = std::min<uint64_t>(file.synced->length, status.st_size);
  return &file;
}

void OutsideFiles::WillChange(const std::string& path, const struct stat& status, uint64_t offset,
                              uint64_t length) {
  File* file = S_ISREG(status.st_mode) ? Track(path, status) : nullptr;
  if (file == nullptr) return;
  file->changed = true;
  KeepOldBlocks(path, offset, length, *file->synced);
}

void OutsideFiles::WillMapWritable(const std::string& path, const struct stat& status) {
  WillChange(path, status, 0, UINT64_MAX);
  if (const auto file = files_.find(IdOf(status)); file != files_.end())
    has_mapped_ = file->second.mapped = true;
}

void OutsideFiles::WillChangeTraits(const std::string& path, const struct stat& status) {
  Track(path, status);
}

void OutsideFiles::Made(const std::string& path, const struct stat& status) {
  Forget(status);
  WillChange(path, status, 0, 0);
  if (status.st_nlink > 0) Named(RealPath(path));
}

void OutsideFiles::Named(const std::string& real_path) {
  const size_t name = real_path.rfind('/') + 1;
  const std::string parent = real_path.substr(0, name);
  if (parent == "/dev/shm/") shared_memory_.push_back(real_path);
  struct stat status{};
  stat(parent.c_str(), &status);
  if (File* directory = Track(parent, status))
    directory->synced->new_names.insert(real_path.substr(name));
}

void OutsideFiles::Renamed(const std::string& real_from, const std::string& real_to) {
  struct stat status{};
  lstat(real_to.c_str(), &status);
  if (const auto moved = files_.find(IdOf(status)); moved != files_.end())
    moved->second.path = real_to;
  if (S_ISDIR(status.st_mode)) {
    const std::string prefix = real_from + '/';
    for (auto& [id, file] : files_) {
      if (file.path.starts_with(prefix)) file.path.replace(0, real_from.size(), real_to);
    }
  }
  Named(real_to);
}

void OutsideFiles::Clean(File& file) {
  file.synced.reset();
  // No call will announce the next store through its mapping.
  if (struct stat status{}; file.mapped && stat(file.path.c_str(), &status) == 0)
    WillChange(file.path, status, 0, UINT64_MAX);
}

void OutsideFiles::Sync(FileId id) {
  const auto file = files_.find(id);
  if (file == files_.end()) return;
  file->second.was_synced = true;
  Clean(file->second);
}

void OutsideFiles::SyncMapped(ino_t number) {
  for (const auto& [id, file] : files_) {
    if (file.mapped && id.second == number) Sync(id);
  }
}

void OutsideFiles::SyncAll() {
  for (auto& [id, file] : files_) Clean(file);
}

const OutsideFiles::Synced* OutsideFiles::LastSynced(const struct stat& status) const {
  const auto file = files_.find(IdOf(status));
  return file == files_.end() || !file->second.synced ? nullptr : &*file->second.synced;
}

bool OutsideFiles::WasSynced(const struct stat& status) const {
  const auto file = files_.find(IdOf(status));
  return file != files_.end() && file->second.was_synced;
}

std::vector<OutsideFiles::Left> OutsideFiles::Remaining() const {
  std::vector<Left> left;
  for (const auto& [id, file] : files_) {
    if (struct stat status{};
        file.changed && stat(file.path.c_str(), &status) == 0 && IdOf(status) == id)
      left.push_back({file.path, file.was_synced});
  }
  std::ranges::sort(left, {}, &Left::path);
  return left;
}

}  // namespace unplug::faults
