// A temporary directory that goes with its owner.
#pragma once

#include <string>

#include "faults/system/descriptor.h"

namespace unplug::faults {

// Returns $TMPDIR, or /tmp if that would not do: if it is too long, or if it is to be `shared` and
// other users cannot enter it.
std::string ScratchParent(bool shared = false);

// Lies in that directory. Its path is at most 54 bytes, and has no
// symlink. Errors throw std::system_error.
//
// A locked file beside it marks it as ours. If its process is killed, the next one that makes a
// scratch directory there finds that unlocked, and removes both, with the shared memory that was
// noted.
class ScratchDirectory {
 public:
  // Makes the directory. Other users can pass through one that is `shared`. The name of an earlier
  // scratch directory is taken if it is free.
  explicit ScratchDirectory(bool shared = false, const std::string& wanted_name = "");
  // Inside another, so that it goes with that one if its own process is killed. Other users can
  // pass through it.
  struct Within {
    std::string path;
  };
  explicit ScratchDirectory(const Within& parent, const std::string& wanted_name = "");
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  void Make(const std::string& parent, bool shared, const std::string& wanted_name);

  std::string path_;
  Descriptor dir_;
  Descriptor lock_;
};

}  // namespace unplug::faults
