// Performs one run again, from its seed or from its case.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/generate.h"
#include "fuzz/core/runner.h"

namespace unplug::fuzz {

struct Replayed {
  RunResult result;
  // The digest is no longer the saved one, because the target has changed.
  bool drifted = false;
  // The nearby runs that were then tried, since the case itself did not fail.
  uint64_t searched = 0;
  Run run;  // that gives this result, with a finding's crashes planned
};

inline constexpr uint64_t kNearbyRuns = 64;

// The result has a finding, and the digest of that finding's own run or else zero.
Case CaseOf(const Target& target, const RunResult& result);

Replayed ReplaySeed(const Target& target, uint64_t seed, const FaultLimits& limits);
Replayed ReplayCase(const Target& target, const Case& saved);

}  // namespace unplug::fuzz
