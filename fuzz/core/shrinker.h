// Makes a finding's run small, and finds a saved one again after the target has changed.
#pragma once

#include <functional>

#include "fuzz/core/target.h"

namespace unplug::fuzz {

// Asked often. Returns false when the time is up, or the user has interrupted.
using Patience = std::function<bool()>;

// Removes lives, operations, clients, injected errors, preemptions, faults and lost writes, and
// halves sizes, for as long as a finding of the same kind remains. Candidates run in a worker, so
// they may crash or hang. The result is that of performing its finding's own run.
RunResult Shrink(const Target& target, const Finding& finding, const Patience& patience);

inline constexpr uint64_t kNearbyRuns = 64;

// Variant `number` of a run: its operations, with the crashes of the lives from `first_life` on
// left to the search. All but variant 0 have new schedules too.
Run Nearby(Run run, size_t first_life, uint64_t number);

}  // namespace unplug::fuzz
