// Chooses the crash plans to try at one point of a journal.
#pragma once

#include <optional>
#include <vector>

#include "faults/model/crash_plan.h"

namespace unplug::faults {

// Whether these faults may give the operation this fate. The profile has a say too.
bool IsEnabled(FaultSet faults, const Pending& operation, Fate fate);

// These two have their forced losses.
CrashPlan LoseAll(const DiskState& state, FaultSet faults);
// Loses all but one pending operation, and those that it cannot persist without.
CrashPlan KeepOnly(const DiskState& state, FaultSet faults, const Pending& operation);

// Returns every power loss that these faults allow, but for chop and rot; or nothing if the fates
// of the pending operations combine in more than `limit` ways. Different plans may leave the same
// state.
std::optional<std::vector<CrashPlan>> AllPowerLosses(const DiskState& state, FaultSet faults,
                                                     size_t limit);

// Returns the logarithm of the number of those power losses.
double Log2PowerLosses(const DiskState& state, FaultSet faults);
// Returns the logarithm of a sum, from those of its terms.
double Log2Sum(double one, double other);

// Returns the plan of this rank, in an endless series of permitted power losses, likeliest first.
// It opens with the loss of all data, of nothing and of everything. Then each operation in turn is
// missing, is torn or cut, is the first of those lost, and is alone. Random subsets are mixed in,
// and follow.
CrashPlan PlanOfRank(const DiskState& state, FaultSet faults, size_t rank, Random& random);
inline constexpr size_t kPlansOfFirstRank = 3;
// Returns the rank at which each operation has had its turn.
size_t LikelyPlanCount(const DiskState& state);

// Draws one power loss, for a crash that is tried only once. Any that the faults allow can come up.
CrashPlan DrawPowerLoss(const DiskState& state, FaultSet faults, Random& random);

// Draws a chop or rot, with nothing lost.
CrashPlan DrawDamage(const DiskState& state, FaultSet faults, Random& random);

// Draws about `count` plans that the state's profile permits. Where all power losses fit, they are
// all there. Otherwise they come from: all and none of the pending operations, each one alone, each
// one missing, each one torn or cut, and random subsets. Kills and damage are mixed in.
std::vector<CrashPlan> ChoosePlans(const DiskState& state, FaultSet faults, size_t count,
                                   Random& random, bool is_frugal = false);

// Returns a power loss that tears the entry just before it, if that overwrites data and can be
// torn.
std::optional<CrashPlan> TearLatest(const DiskState& state, FaultSet faults, Random& random);

}  // namespace unplug::faults
