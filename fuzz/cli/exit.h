// Exit codes, and the error that stands for wrong usage.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace unplug::cli {

enum class Exit : uint8_t {
  kClean = 0,
  kFinding = 1,  // or a failed SQL statement
  kBadInput = 2,
  kNoVerdict = 3,
  kInterrupted = 130,
};

// Ends the program with kBadInput. Any other exception ends it with kNoVerdict.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace unplug::cli
