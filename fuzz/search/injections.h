// Which calls are made to fail.
#pragma once

#include <vector>

#include "faults/model/injector.h"
#include "faults/model/origin.h"
#include "faults/model/profile.h"

namespace unplug::fuzz {

// Draws the errors and the dropped syncs of one life. For use inside DrawWithSeed.
std::vector<faults::Injection> DrawInjections(faults::FaultSet faults);

// Draws an error for one of the first `busy` calls of this kind, likewise.
faults::Injection DrawIoError(faults::Call call, uint32_t busy);

// Whether a real process can be given this error. A dropped sync is put into its journal later.
bool CanBeRecorded(const faults::Injection& injection);
// Returns a drawn error as a real disk gives it. That is never full for one call alone, and a read
// is short only where the next byte is bad.
faults::Injection AsOnRealDisk(faults::Injection injection);

struct RankedInjections {
  std::vector<faults::Injection> all;
  size_t in_floor = 0;           // the first so many have each plain error once at each place
  std::vector<uint64_t> places;  // for each, a number that stands for its error and its place
};

// Returns each error that the faults allow at each of these calls. The places in the program take
// turns, syncs first, and each starts with its first and its last call.
RankedInjections RankInjections(const std::vector<faults::FallibleCall>& calls,
                                faults::FaultSet faults, const faults::Profile& profile,
                                uint64_t seed);

}  // namespace unplug::fuzz
