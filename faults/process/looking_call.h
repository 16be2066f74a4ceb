// What each system call can learn of files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "faults/model/looks.h"
#include "faults/process/file_call.h"
#include "faults/process/tracee.h"

namespace unplug::faults {

struct LookingCall {
  enum class Effect : uint8_t {
    kNone,
    kOpensChannel,  // makes a descriptor whose state a fork would share, such as a pipe's
    kLasts,         // does what a fork would not inherit, or talks to other programs
    kUnknown,       // it may look at anything
  };

  Effect effect{};
  // With real, absolute paths. Each directory on the way to a path has a look at its name.
  std::vector<Look> looks;
  bool changes = false;      // it may change what it looks at
  bool has_no_name = false;  // its descriptor's file had the path of the look, and has lost it
  bool at_position = false;  // it reads from its descriptor's position
  bool tells_pid = false;    // which is another in a fork
  std::string discards;      // if it succeeds, what this path has held can no longer be seen there
};

// Returns what the call that the task is about to make will look at. Positions in files are worked
// out only below `directory`.
LookingCall DecodeLooks(const Tracee& tracee, int64_t number, const Arguments& arguments,
                        const std::string& directory);

// Returns the call's name, for people.
std::string NameOfCall(int64_t number);

}  // namespace unplug::faults
