// Performs a run again, from its seed or from its case, or checks the state that a case holds.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/search/campaign.h"
#include "fuzz/search/run_shrinker.h"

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
// The kernel's schedule differs each time, so one run of real processes that passes says little.
inline constexpr uint64_t kReruns = 10;

// Returns the finding's case, with the target's settings. `digest` is that of the finding's own
// run, or zero.
Case CaseOf(const Target& target, const Finding& finding, uint64_t digest = 0);

// These two are for a simulated target.
Replayed ReplaySeed(const Target& target, uint64_t seed, const FaultLimits& limits);
Replayed ReplayCase(const Target& target, const Case& saved);

// Checks the state of a case again. If it still fails, the result has the case's finding.
RunResult CheckAgain(const SavedState& state, const Case& saved);

// Records the run of a case of real processes anew, and searches it: as a whole ranked campaign, or
// else kReruns times or more, as the case's rate of repeats asks. The options' seed and limits come
// from the case.
Summary Rerun(const Target& target, const Case& saved, CampaignOptions options);

// Returns the smallest finding like this one that can be had within the budget, as Shrink does. For
// a ranked target, that takes a new search.
RunResult ShrinkFinding(const Target& target, const Finding& finding, const ShrinkBudget& budget,
                        const Launcher& launcher = {}, size_t jobs = 1);

// Performs the finding's run in a worker, and gives the finding the advice that comes of that. A
// fix is verified with the run's faults and the honest ones of `faults`.
void AddAdvice(const Target& target, const Advice& advice, faults::FaultSet faults,
               const std::function<bool()>& interrupted, Finding& finding);

}  // namespace unplug::fuzz
