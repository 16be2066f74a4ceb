// Chooses the crash plans to try at one point of a journal.
#pragma once

#include <optional>
#include <vector>

#include "faults/crash_plan.h"

namespace unplug::faults {

// Every power loss that these faults allow, but for chop and rot; or nothing if the fates of the
// pending operations combine in more than `limit` ways. Different plans may leave the same state.
std::optional<std::vector<CrashPlan>> AllPowerLosses(const DiskState& state, FaultSet faults,
                                                     size_t limit);

// About `count` plans that the state's profile permits. Where all power losses fit, they are all
// there. Otherwise they come from: all and none of the pending operations, each one alone, each one
// missing, each one torn or cut, and random subsets. Kills and damage are mixed in.
std::vector<CrashPlan> ChoosePlans(const DiskState& state, FaultSet faults, size_t count,
                                   Random& random);

}  // namespace unplug::faults
