// Makes a finding's run small.
#pragma once

#include <functional>

#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {

struct ShrinkProgress {
  size_t operations = 0;    // that are left
  uint64_t candidates = 0;  // that have been tried
  // The shrinking is over, and a few more runs measure how often real processes repeat the finding.
  bool is_measuring = false;
};

// Asked often. Returns false when it is time to stop.
using ShrinkBudget = std::function<bool(const ShrinkProgress&)>;

// Returns a budget that starts now: brief once a case is small, and longer while it is not. Ends
// once `stops` says so.
ShrinkBudget UsualShrinkBudget(const std::function<bool()>& stops = [] { return false; });

// Whether to shrink it. If not, each try would take very long, or show nothing.
bool IsWorthShrinking(const Finding& finding);

// Removes lives, operations, clients, injected errors, preemptions, faults and lost writes, resets
// knobs and halves sizes, for as long as a finding with the same id remains. Candidates run in up
// to `jobs` workers, so they may crash or hang. The result does not depend on `jobs`, and is that
// of performing its finding's own run. Of real processes it also merges clients, and the result has
// only the finding, whose case says how often it repeats.
RunResult Shrink(const Target& target, const Finding& finding, const ShrinkBudget& budget,
                 const Launcher& launcher = {}, size_t jobs = 1);

}  // namespace unplug::fuzz
