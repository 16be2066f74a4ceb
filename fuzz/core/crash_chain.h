// The crashes that lead to one state, from the first life on.
#pragma once

#include <memory>

#include "faults/journal.h"
#include "fuzz/core/possible_on.h"
#include "fuzz/core/run.h"
#include "fuzz/core/story.h"

namespace unplug::fuzz {

struct Link {
  std::shared_ptr<const faults::Journal> journal;  // of a life, or of a recovery
  faults::Sequence point = 0;
  faults::CrashPlan plan;
  size_t life = 0;
};

using CrashChain = std::vector<Link>;

// The disk just before crash number `index`, or nothing if this profile does not permit the crashes
// that lead there.
std::optional<faults::DiskState> DiskBefore(const CrashChain& chain, size_t index,
                                            const faults::Profile& profile);

// Whether the profile permits the chain, with a last crash that fails alike.
bool IsPossibleOn(const faults::Profile& profile, const CrashChain& chain, faults::FaultSet faults,
                  const FailsAlike& fails_alike);
// For a failure in the life after the chain, which only the very same state is known to lead to.
FailsAlike LeavesSameState(const CrashChain& chain);

// Crash number `index`, and each thing that it does.
std::vector<StoryLine> DescribeCrash(const CrashChain& chain, size_t index,
                                     const faults::Profile& profile);

// The first `lives` of the run, with the chain's crashes in place of the search.
Run WithPlannedCrashes(Run run, size_t lives, const CrashChain& chain);

}  // namespace unplug::fuzz
