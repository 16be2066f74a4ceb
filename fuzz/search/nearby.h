// Runs that are like a failing one, for when its crashes no longer fit its journal.
#pragma once

#include "fuzz/search/run.h"

namespace unplug::fuzz {

// Returns variant `number` of a run: its operations, with the crashes of the lives from
// `first_life` on left to a search that aims where they were. All but variant 0 have new schedules
// too.
Run Nearby(Run run, size_t first_life, uint64_t number);

// Returns the same with the schedules that the run had, for real processes. Their timing varies by
// itself, and a schedule says where they stall.
Run NearbyWithItsStalls(const Run& run, size_t first_life, uint64_t number);

// Returns try `number` at repeating a run of real processes.
Run RerunOf(const Run& run, uint64_t number);
// The settings of a case that say how many of how many such tries have shown its finding.
inline constexpr const char* kRepeatsSetting = "repeats";
inline constexpr const char* kTriesSetting = "repeats-in-tries";

// Takes away the faults that its planned crashes and injections do without.
void DropUnusedFaults(Run& run);

}  // namespace unplug::fuzz
