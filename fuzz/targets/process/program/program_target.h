// Any program, unmodified, as a target: what `unplug run` tests.
#pragma once

#include "fuzz/search/target_kind.h"

namespace unplug::fuzz {

inline constexpr const char* kProgramTarget = "program";

TargetKind ProgramKind();

}  // namespace unplug::fuzz
