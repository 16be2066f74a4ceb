// The engine's options, and its settings as case files and workers get them.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/search/target_kind.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/workload/operations_option.h"

namespace unplug::fuzz {

inline constexpr const char* kBugSetting = "bug";
inline constexpr const char* kCopyDataSetting = "copy-data";
inline constexpr const char* kColumnsSetting = "columns";
inline constexpr const char* kCopyOptionsSetting = "copy-options";
// Makes the target. Throws BadInput for settings that make no sense.
EngineTarget TargetFor(const Settings& settings);
// Returns the planted bug of this name, or kNone for "none" and for an empty name. Throws BadInput.
engine::Bug BugNamed(const std::string& name);

TargetKind EngineKind();

}  // namespace unplug::fuzz
