// Those who follow a run while it is performed.
#pragma once

#include <functional>

#include "faults/fault.h"
#include "faults/image.h"
#include "fuzz/core/story.h"

namespace unplug::fuzz {

// A fault has taken effect while an operation was in flight.
struct Situation {
  enum class Phase : uint8_t {
    kStartUp,    // before a life's first promise
    kFirstLife,  // after it
    kLaterLife,
    kRecovery,  // from a crash of that life
  };
  static constexpr size_t kPhases = 4;

  std::optional<uint32_t> operation;  // its kind, or nothing if there was none
  faults::Fault fault{};
  Phase phase{};
};

// Any may be empty.
struct Audience {
  // Is told each life, and the recovery that fails.
  Narrator narrator;
  // Gets the crash state that fails, or the page cache of the life that does.
  std::function<void(const faults::Image&)> on_failing_disk;
  std::function<void(const Situation&)> on_situation;
  // Whether nobody waits for the result any more. A run of real processes then clears up and ends.
  std::function<bool()> has_left;
  // The narrator is told each recovery.
  bool hears_all = false;
};

}  // namespace unplug::fuzz
