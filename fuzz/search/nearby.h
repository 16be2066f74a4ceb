// Runs that are like a failing one, for when its crashes no longer fit its journal.
#pragma once

#include "fuzz/search/run.h"

namespace unplug::fuzz {

// Returns variant `number` of a run: its operations, with the crashes of the lives from
// `first_life` on left to a search that aims where they were. All but variant 0 have new schedules
// too.
Run Nearby(Run run, size_t first_life, uint64_t number);

// Takes away the faults that its planned crashes and injections do without.
void DropUnusedFaults(Run& run);

}  // namespace unplug::fuzz
