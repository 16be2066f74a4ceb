// Which calls are made to fail.
#pragma once

#include <vector>

#include "faults/model/injector.h"
#include "faults/model/origin.h"

namespace unplug::fuzz {

// Draws the errors and the dropped syncs of one life. For use inside DrawWithSeed.
std::vector<faults::Injection> DrawInjections(faults::FaultSet faults);

// Whether a real process can be given this error. Its reads are not recorded, and Linux interrupts
// no call on a local file.
bool CanBeRecorded(const faults::Injection& injection);

struct RankedInjections {
  std::vector<faults::Injection> all;
  size_t in_floor = 0;  // the first so many have each error once at each place
};

// Returns each error that the faults allow at each of these calls. The places in the program take
// turns, syncs first, and each starts with its first and its last call.
RankedInjections RankInjections(const std::vector<faults::FallibleCall>& calls,
                                faults::FaultSet faults, uint64_t seed);

}  // namespace unplug::fuzz
