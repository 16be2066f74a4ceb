// Performs one run of any target: records each life, and checks crash states of its recording.
// README.md beside this file follows one run through it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "faults/sim/fiber.h"
#include "fuzz/search/run_options.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

// What a process keeps from one run to the next.
struct RunContext {
  faults::FiberPool fibers;
  std::any kept;  // the target's
  bool has_performed = false;
};

// Returns the names of the search's own probes for this target.
std::vector<std::string> RunnerProbeNames(const TargetInfo& target);

// Performs the run once. Stops at the first finding, or at a planned crash that the journal no
// longer permits. Whatever keeps it from a verdict is the result's `error`.
RunResult PerformOnce(const Target& target, const Run& run, RunContext& context,
                      const RunOptions& options = {});

// Does the same, but performs about 1 simulated run in 50 twice, or 1 in 10 of a target that is not
// trusted. Two different digests are a finding.
RunResult Perform(const Target& target, const Run& run, RunContext& context,
                  const RunOptions& options = {});

// Tunes malloc for a process that performs runs. Each crash state allocates and frees much the same
// memory, so this spares it the page faults.
void KeepFreedMemory();

}  // namespace unplug::fuzz
