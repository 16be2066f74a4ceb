// Exit codes. BadInput ends the program with kBadInput, and any other exception with kNoVerdict.
#pragma once

#include <cstdint>

#include "fuzz/case/user_input.h"

namespace unplug::cli {

using fuzz::BadInput;

enum class Exit : uint8_t {
  kClean = 0,
  kFinding = 1,  // or a failed SQL statement
  kBadInput = 2,
  kNoVerdict = 3,
  // `unplug exec` exits as its command does, and has these three of its own, as a shell would.
  kExecFailed = 125,
  kCannotExecute = 126,
  kCommandNotFound = 127,
  kInterrupted = 130,
};

}  // namespace unplug::cli
