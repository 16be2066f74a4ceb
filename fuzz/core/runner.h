// Performs one run: each life once, and then the crash states of its journal.
#pragma once

#include "fuzz/core/target.h"

namespace unplug::fuzz {

// The search's own probes, beside the target's.
std::vector<std::string> RunnerProbeNames();

// Either may be empty.
struct Audience {
  // Is told each life, and the recovery that fails.
  Narrator narrator;
  // Gets the crash state that fails, or the page cache of the life that does.
  std::function<void(const faults::Image&)> on_failing_disk;
};

// Stops at the first finding, or at a planned crash that the journal no longer permits.
RunResult Perform(const Target& target, const Run& run, faults::FiberPool& fibers,
                  const Audience& audience = {});

}  // namespace unplug::fuzz
