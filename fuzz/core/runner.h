// Performs one run: each life once, and then the crash states of its journal.
#pragma once

#include "fuzz/core/target.h"

namespace unplug::fuzz {

// The search's own probes, beside the target's.
std::vector<std::string> RunnerProbeNames();

// Stops at the first finding. With a narrator, tells each life and the failing recovery.
RunResult Perform(const Target& target, const Run& run, faults::FiberPool& fibers,
                  const Narrator& narrator = {});

}  // namespace unplug::fuzz
