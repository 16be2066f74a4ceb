// Performs one run: each life once, and then the crash states of its journal.
#pragma once

#include "fuzz/core/result.h"
#include "fuzz/core/target.h"

namespace unplug::fuzz {

// The search's own probes, beside the target's.
std::vector<std::string> RunnerProbeNames();

// Stops at the first finding, or at a planned crash that the journal no longer permits.
RunResult Perform(const SimulatedTarget& target, const Run& run, faults::FiberPool& fibers,
                  const Audience& audience = {});

// For a process that performs runs. Each crash state allocates and frees much the same memory, so
// this spares it the page faults.
void KeepFreedMemory();

}  // namespace unplug::fuzz
