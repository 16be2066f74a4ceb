// A stopped task, as /proc shows it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "faults/model/hash.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {

// It may be killed at any moment, and then answers with nothing, or with zeros.
class Tracee {
 public:
  // In rising order.
  enum class Activity : uint8_t {
    kBlocked,  // until another task does something, or is stopped
    kAsleep,   // until a time at the latest
    kBusy,     // it wants the processor or the disk
  };
  struct OpenFile {
    uint64_t position = 0;
    int flags = 0;
  };

  struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t offset = 0;  // in the file
    dev_t device = 0;
    ino_t inode = 0;
    bool writable = false;
    bool is_shared = false;
    std::string path;
  };

  explicit Tracee(pid_t task) : task_(task), dir_("/proc/" + std::to_string(task)) {}

  pid_t task() const { return task_; }
  std::string ProgramName() const;
  // Returns the parent of its process. These four also work for a task that is not stopped.
  pid_t Parent() const;
  Activity activity() const;
  bool WaitsForChild() const;
  bool HasOpenForWriting(const std::string& dir) const;
  // Whether it is on a processor, or waits for one.
  bool IsRunning() const { return StatFields()[0] == 'R'; }
  // Returns the numbers of one line of its status, such as "Tgid", "Uid" or "NSpid".
  std::vector<uint64_t> StatusNumbers(std::string_view key, int base = 10) const;
  // Returns the regular files that it has open for writing, with the paths that /proc shows.
  std::vector<std::pair<FileId, std::string>> FilesOpenForWriting() const;

  // Returns how many bytes it could read.
  size_t Read(uint64_t address, MutableBytes into) const;
  void Write(uint64_t address, Bytes bytes) const;
  std::string ReadString(uint64_t address) const;
  uint64_t ReadWord(uint64_t address) const { return ReadObject<uint64_t>(address); }
  template <typename Plain>
  Plain ReadObject(uint64_t address) const {
    Plain object{};
    Read(address, {reinterpret_cast<uint8_t*>(&object), sizeof(object)});
    return object;
  }
  // Returns the number of its process.
  pid_t Process() const;

  // These give a path that leads us to what the task means. Descriptors are as system calls take
  // them, and an empty path stands for the descriptor.
  std::string PathOfDescriptor(uint64_t descriptor) const;
  std::string PathAt(uint64_t descriptor, uint64_t address) const;
  std::string Translate(const std::string& absolute_path) const;
  // Takes a path from one of these. Returns it with no symlink into /proc/self on the way, since
  // that would lead us to our own files.
  std::string PastOwnSymlinks(std::string path) const;

  OpenFile Describe(uint64_t descriptor) const { return Describe(OpenDescription(descriptor)); }
  // The two halves of that. The file tells of whatever has that descriptor when it is read.
  Descriptor OpenDescription(uint64_t descriptor) const;
  static OpenFile Describe(const Descriptor& description);
  // Whether msync does anything to it, which takes a descriptor that was open for writing.
  bool CanSync(const Mapping& mapping) const;
  // Does what PathAt does, for openat2 with RESOLVE_IN_ROOT, to which the descriptor is the root.
  std::string PathInRoot(uint64_t descriptor, uint64_t address) const;
  // Returns the task's shared mappings of the files under a directory; of all files, for an empty
  // one.
  std::vector<Mapping> SharedMappings(const std::string& dir) const;
  // Does the same, with its private mappings too.
  std::vector<Mapping> Mappings(const std::string& dir) const;

 private:
  // Returns what follows the name in /proc/N/stat: the state, the parent, and more.
  std::string StatFields() const;

  pid_t task_;
  std::string dir_;
};

}  // namespace unplug::faults
