// Makes a failing crash do less harm.
#pragma once

#include <functional>

#include "faults/crash_plan.h"

namespace unplug::fuzz {

// Which deviations to keep, where either would do.
enum class Favour : uint8_t { kEarly, kLate };

// Takes from the plan each deviation that the failure does not need. `still_fails` sees only plans
// that the disk permits, and a bounded number of them.
void ShrinkPlan(const faults::DiskState& before, faults::CrashPlan& plan, Favour favour,
                const std::function<bool(const faults::CrashPlan&)>& still_fails);

}  // namespace unplug::fuzz
