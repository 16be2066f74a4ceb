// The ways in which one pending operation can fail to persist, under a profile.
#pragma once

#include <optional>
#include <vector>

#include "faults/crash_plan.h"

namespace unplug::faults {

// The sectors that a write touches.
size_t SectorCount(const Entry& write);

// Whether the append's length can persist without its last bytes.
bool MayEndInZeros(const Profile& profile, const Pending& append);

// Whether the operation has any deviation with this fate.
bool Applies(const Profile& profile, const Pending& operation, Fate fate);

bool IsPossible(const Profile& profile, const Pending& operation, const Deviation& deviation);

// Every possible deviation with this fate, or nothing if there are more than `limit`.
std::optional<std::vector<Deviation>> ListDeviations(const Profile& profile,
                                                     const Pending& operation, Fate fate,
                                                     size_t limit);

// The logarithm of their number, which may be vast.
double Log2Deviations(const Profile& profile, const Pending& operation, Fate fate);

// One of them, or nothing if there is none.
std::optional<Deviation> DrawDeviation(const Profile& profile, const Pending& operation, Fate fate,
                                       Random& random);

}  // namespace unplug::faults
