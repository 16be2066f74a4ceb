#include "faults/system/scratch_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "faults/system/real_directory.h"
#include "faults/system/shared_memory.h"

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPattern = "unplug-XXXXXX";
constexpr size_t kMaxParentBytes = 40;
constexpr const char* kLockSuffix = ".lock";
constexpr std::string_view kLockText =
    "unplug removes the directory of this name once this file is not locked\n";

bool IsOpenToAll(fs::path dir) {
  for (; dir.has_relative_path(); dir = dir.parent_path()) {
    if ((fs::status(dir).permissions() & fs::perms::others_exec) == fs::perms::none) return false;
  }
  return true;
}

bool IsScratchName(std::string_view name) {
  const size_t fixed = kPattern.find('X');
  return name.size() == kPattern.size() && name.starts_with(kPattern.substr(0, fixed)) &&
         std::ranges::all_of(name.substr(fixed),
                             [](unsigned char c) { return std::isalnum(c) != 0; });
}

bool IsOurs(const Descriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && status.st_uid == geteuid() && status.st_nlink > 0;
}

// Its lock goes last, so that a later start finishes the work if this is cut off.
void Remove(const std::string& path, const Descriptor& dir, bool has_lock) {
  if (dir) EmptyDirectory(dir.get());
  if ((rmdir(path.c_str()) == 0 || errno == ENOENT) && has_lock)
    unlink((path + kLockSuffix).c_str());
}

void RemoveIfAbandoned(const std::string& path) {
  const Descriptor lock(
      open((path + kLockSuffix).c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string text(kLockText.size(), '\0');
  // The text is written under the lock, so a file that has it and is free has lost its owner.
  if (!IsOurs(lock) || read(lock.get(), text.data(), text.size()) < 0 || text != kLockText ||
      flock(lock.get(), LOCK_EX | LOCK_NB) != 0 || !IsOurs(lock))
    return;
  const Descriptor dir(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (dir && !IsOurs(dir)) return;
  if (dir) {
    SharedMemoryWatch::RemoveNoted(path);
    for (const std::string& name : ListNames(dir.get())) {
      if (IsScratchName(name)) SharedMemoryWatch::RemoveNoted(fs::path(path) / name);
    }
  }
  Remove(path, dir, /*has_lock=*/true);
}

}  // namespace

std::string ScratchParent(bool shared) {
  const char* wanted = std::getenv("TMPDIR");
  if (wanted != nullptr && *wanted != '\0') {
    std::error_code error;
    fs::path dir = fs::canonical(wanted, error);
    if (error)
      throw std::system_error(error, "could not use $TMPDIR, \"" + std::string(wanted) + '"');
    // /proc spells a newline in a path otherwise.
    if (dir.native().size() <= kMaxParentBytes && dir.native().find('\n') == std::string::npos &&
        (!shared || IsOpenToAll(dir)))
      return dir;
  }
  return fs::canonical("/tmp");
}

ScratchDirectory::ScratchDirectory(bool shared, const std::string& wanted_name) {
  const fs::path parent = ScratchParent(shared);
  std::error_code unlisted;
  for (fs::directory_iterator entry(parent, unlisted), end; entry != end;
       entry.increment(unlisted)) {
    if (const fs::path& lock = entry->path();
        lock.extension() == kLockSuffix && IsScratchName(lock.stem().native()))
      RemoveIfAbandoned(parent / lock.stem());
  }
  Make(parent, shared, wanted_name);
  lock_ = Descriptor(open((path_ + kLockSuffix).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                          S_IRUSR | S_IWUSR));
  if (flock(lock_.get(), LOCK_EX) == 0)
    std::ignore = write(lock_.get(), kLockText.data(), kLockText.size());
}

ScratchDirectory::ScratchDirectory(const Within& parent, const std::string& wanted_name) {
  Make(parent.path, true, wanted_name);
}

void ScratchDirectory::Make(const std::string& parent, bool shared,
                            const std::string& wanted_name) {
  path_ = fs::path(parent) / wanted_name;
  if (!IsScratchName(wanted_name) || mkdir(path_.c_str(), S_IRWXU) != 0) {
    path_ = fs::path(parent) / kPattern;
    if (mkdtemp(path_.data()) == nullptr) ThrowErrno("make a directory in", parent);
  }
  dir_ = OpenDirectory(path_);
  if (shared) fchmod(dir_.get(), S_IRWXU | S_IXGRP | S_IXOTH);
}

ScratchDirectory::~ScratchDirectory() { Remove(path_, dir_, static_cast<bool>(lock_)); }

}  // namespace unplug::faults
