// The crashes that lead to one state, and the one rule for "possible on": a profile is listed if
// crashes that it permits, with the faults that were asked for, have been seen to fail in the same
// way.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fuzz/search/recording.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// In the order in which they happened.
using CrashChain = std::vector<Crash>;

// Returns the disk just before the crash.
faults::DiskState DiskBefore(const Crash& crash);

// Checks the state that `plan` leaves of `before`, and says whether it fails as the finding does.
using FailsAlike =
    std::function<bool(const faults::DiskState& before, const faults::CrashPlan& plan)>;

// Looks for a crash of `before` that stands for `plan`, which was made under another profile. It
// harms the same operations, as far as they are unsynced here: first in the same way, and then in
// each other way, with `draws` tries for a way that has variants. Returns the first that fails.
std::optional<faults::CrashPlan> FindLikeCrash(const faults::DiskState& before,
                                               const faults::CrashPlan& plan,
                                               faults::FaultSet faults,
                                               const FailsAlike& fails_alike, int draws);

// Sets the finding's file systems: `own`, under which it was found, and each other one on which the
// chain is possible. There each crash must leave the very same state, but for the last one if
// there is a `fails_alike`. The story gets a line for one on which it takes a narrow window.
void ListFilesystems(const faults::Profile& own, const CrashChain& chain, faults::FaultSet faults,
                     const FailsAlike& fails_alike, Finding& finding);

// Returns the first `lives` of the run, with the chain's crashes in place of the search.
Run WithPlannedCrashes(Run run, size_t lives, const CrashChain& chain);

}  // namespace unplug::fuzz
