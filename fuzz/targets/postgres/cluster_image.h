// What unplug reads from, and does to, the image of a cluster's files.
#pragma once

#include "faults/model/image.h"
#include "fuzz/targets/postgres/connection.h"

namespace unplug::fuzz::postgres {

// It would keep the next server out, if its process number happened to be in use.
inline constexpr const char* kLockFile = "postmaster.pid";
inline constexpr const char* kControlFile = "global/pg_control";
// With the first, a server follows its primary. With the second, it replays what it has and is then
// promoted.
inline constexpr const char* kStandbySignal = "standby.signal";
inline constexpr const char* kRecoverySignal = "recovery.signal";
// A server with the second needs one, and there is no archive.
inline constexpr const char* kNoArchive = "restore_command=exit 1";

// A tablespace's path is in the WAL, and is absolute. This one leads each server into its own data
// directory, wherever that lies.
inline constexpr const char* kOwnDirectory = "/proc/self/cwd/";
// So many empty directories wait there, for tablespaces of the same names.
inline constexpr uint32_t kMaxTablespaces = 8;

// Returns the node's data directory, if the image has it.
std::optional<faults::Inode> DirectoryOf(const faults::Image& image, Node node);
// Returns the image of that directory alone.
faults::Image FilesOf(faults::Image image, Node node);
// Returns the cluster with a standby that is a copy of it.
faults::Image WithStandby(faults::Image cluster);
// Returns it ready to be recovered by one process, which also promotes a standby.
faults::Image ReadyToRecover(faults::Image image, Node node);

// Copies a tree of another image into the root, onto this disk.
void Graft(const faults::Image& tree, const std::string& name, uint8_t disk, faults::Image& image);

// The start of pg_control, which is the same in all versions. Zeros if the file is too short.
struct ControlData {
  static ControlData Of(const faults::Image& cluster);

  bool was_shut_down() const { return state == 1; }

  uint64_t system = 0;
  std::array<uint32_t, 2> versions{};
  uint32_t state = 0;
  int64_t time = 0;
  uint64_t checkpoint = 0;
  uint64_t redo = 0;
  uint32_t timeline = 0;
};

}  // namespace unplug::fuzz::postgres
