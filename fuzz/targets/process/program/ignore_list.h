// The globs of --ignore.
#pragma once

#include <string>
#include <vector>

#include "faults/process/recording.h"

namespace unplug::fuzz {

class IgnoreList {
 public:
  IgnoreList() = default;
  // If there are several disks, a path on the main one starts with that disk's name, and globs do
  // not.
  explicit IgnoreList(const std::vector<std::string>& globs, bool has_disks = false);

  // Whether it ignores this path on the disk under test. A relative glob matches a path, or a name
  // at any depth, with all that lies below. One that starts with ./ matches only a path.
  bool HasOnDisk(const std::string& path) const;
  // Whether it ignores the file with this real path elsewhere. An absolute glob matches it or a
  // directory above it, and a relative one matches the file's own name.
  bool HasOutside(const std::string& path) const;

  // Marks the entries of each file and directory that has only ignored names in this recording.
  // So a temporary file that is renamed into place is never ignored.
  void MarkEntries(faults::ProcessRecording& recording) const;

 private:
  std::vector<std::string> relative_;
  std::vector<std::string> absolute_;
  std::string main_prefix_;
};

}  // namespace unplug::fuzz
