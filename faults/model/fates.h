// The ways in which one pending operation can fail to persist, under a profile.
#pragma once

#include <optional>
#include <vector>

#include "faults/model/crash_plan.h"

namespace unplug::faults {

// Returns the sectors that a write touches.
size_t SectorCount(const Entry& write);

// Whether the append's length can persist without its last bytes.
bool MayEndInZeros(const Profile& profile, const Pending& append);

// Whether the operation has any harm with this fate.
bool Applies(const Profile& profile, const Pending& operation, Fate fate);

bool IsPossible(const Profile& profile, const Pending& operation, const Harm& harm);

// Returns every possible harm with this fate, or nothing if there are more than `limit`.
std::optional<std::vector<Harm>> ListHarms(const Profile& profile, const Pending& operation,
                                           Fate fate, size_t limit);

// Returns the logarithm of the number of such harms, which may be vast.
double Log2Harms(const Profile& profile, const Pending& operation, Fate fate);

// Draws one such harm, or returns nothing if there is none.
std::optional<Harm> DrawHarm(const Profile& profile, const Pending& operation, Fate fate,
                             Random& random);

}  // namespace unplug::faults
