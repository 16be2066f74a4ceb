// Any store as a target, behind a driver: a small program that turns requests into its calls.
#pragma once

#include "fuzz/search/target_kind.h"

namespace unplug::fuzz::driver {

inline constexpr const char* kTargetName = "driver";

TargetKind DriverKind();

}  // namespace unplug::fuzz::driver
