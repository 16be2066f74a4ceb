// What recorded programs do to files outside the disk under test.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "faults/system/real_directory.h"

namespace unplug::faults {

// No crash touches these files, and yet they matter twice. One that is moved onto the disk arrives
// as unsynced as it was. One that stays outside may hold data that the search never puts to the
// test. Paths are as we can open them, and each `status` is that of its path.
class OutsideFiles {
 public:
  // A file or directory as it was at its last sync, where that differs from what it is now.
  struct Synced {
    Traits traits;
    uint64_t length = 0;
    std::map<uint64_t, Block> blocks;  // by index: those that may have been overwritten since
    bool lacks_blocks = false;         // they were too many to keep
    std::set<std::string> new_names;   // of a directory: those that it did not have then
  };
  // A regular file that the programs have changed, and that is still there.
  struct Left {
    std::string path;
    bool was_synced = false;
  };

  // Has it follow no file from now on.
  void TurnOff() { is_on_ = false; }
  bool is_on() const { return is_on_; }

  // These three come before the call.
  void WillChange(const std::string& path, const struct stat& status, uint64_t offset,
                  uint64_t length);
  void WillMapWritable(const std::string& path, const struct stat& status);
  void WillChangeTraits(const std::string& path, const struct stat& status);

  // These three come after it. A new file may have the number of one that is gone.
  void Made(const std::string& path, const struct stat& status);
  void Named(const std::string& real_path);
  void Renamed(const std::string& real_from, const std::string& real_to);

  void Sync(FileId id);
  // Notes a sync of the file, for msync, whose mapping tells no more than the file's number.
  void SyncMapped(ino_t number);
  // Notes a sync of all files, for sync and syncfs, which say nothing of which files the programs
  // care for.
  void SyncAll();

  bool has_mapped() const { return has_mapped_; }
  // Returns what its last sync has made durable, or null if all of it is.
  const Synced* LastSynced(const struct stat& status) const;
  bool WasSynced(const struct stat& status) const;
  // Forgets a file that is on the disk under test from now on.
  void Forget(const struct stat& status) { files_.erase(IdOf(status)); }
  std::vector<Left> Remaining() const;
  // Returns the names that the programs have made in /dev/shm since the last call.
  std::vector<std::string> TakeSharedMemory() { return std::exchange(shared_memory_, {}); }

 private:
  struct File {
    std::string path;  // real
    bool changed = false;
    bool mapped = false;
    bool was_synced = false;
    std::optional<Synced> synced;
  };

  // Returns what is known of the file, or null for a device, a pipe, or a file of the kernel's.
  // Otherwise it has `synced`.
  File* Track(const std::string& path, const struct stat& status);
  void Clean(File& file);

  std::map<FileId, File> files_;
  bool is_on_ = true;
  bool has_mapped_ = false;
  std::vector<std::string> shared_memory_;
};

}  // namespace unplug::faults
