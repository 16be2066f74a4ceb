// The one rule for a finding's "possible on": a profile is listed if a crash that it permits, with
// the faults that were asked for, has been seen to fail in the same way.
#pragma once

#include <functional>

#include "faults/crash_plan.h"
#include "fuzz/core/result.h"

namespace unplug::fuzz {

// Judges the state that the plan leaves, and says whether it fails as the finding does.
using FailsAlike =
    std::function<bool(const faults::DiskState& before, const faults::CrashPlan& plan)>;

// Looks for a crash of `before` that stands for `plan`, which was made under another profile. It
// harms the same operations, as far as they are unsynced here: first in the same way, and then in
// each other way, with `draws` tries for a way that has variants. Returns the first that fails.
std::optional<faults::CrashPlan> FindLikeCrash(const faults::DiskState& before,
                                               const faults::CrashPlan& plan,
                                               faults::FaultSet faults,
                                               const FailsAlike& fails_alike, int draws = 2);

// Sets the finding's file systems: `own`, under which it was found, and each for which
// `is_possible` says so. Its story gets a line for one on which it takes a narrow window.
void ListFilesystems(const faults::Profile& own,
                     const std::function<bool(const faults::Profile&)>& is_possible,
                     Finding& finding);

}  // namespace unplug::fuzz
