// Sees whether a judge reads the files that the command has left outside the disk under test.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "faults/system/descriptor.h"

namespace unplug::fuzz {

// It cannot tell who reads, so it must be stopped while the command runs. Errors throw
// std::system_error.
class OutsideReads {
 public:
  explicit OutsideReads(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  void Start();
  void Stop();
  // Returns the files that were read between a Start and a Stop.
  const std::set<std::string>& read() const { return read_; }

 private:
  std::vector<std::string> paths_;
  faults::Descriptor events_;
  std::map<int, std::string> watched_;
  std::set<std::string> read_;
};

}  // namespace unplug::fuzz
