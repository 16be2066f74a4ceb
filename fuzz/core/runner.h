// Performs one run: each life once, and then the crash states of its journal.
#pragma once

#include "fuzz/core/result.h"
#include "fuzz/core/target.h"

namespace unplug::fuzz {

// The search's own probes, beside the target's.
std::vector<std::string> RunnerProbeNames();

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
};

// Stops at the first finding, or at a planned crash that the journal no longer permits.
RunResult Perform(const Target& target, const Run& run, faults::FiberPool& fibers,
                  const Audience& audience = {});

// The same, but about 1 run in 50 is performed twice, and must repeat itself.
RunResult PerformAndRepeat(const Target& target, const Run& run, faults::FiberPool& fibers,
                           const Audience& audience = {});

}  // namespace unplug::fuzz
