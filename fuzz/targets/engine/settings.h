// The engine's settings, as case files and workers get them.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/targets/engine/engine_target.h"

namespace unplug::fuzz {

inline constexpr const char* kBugSetting = "bug";
inline constexpr const char* kCopyDataSetting = "copy-data";
inline constexpr const char* kColumnsSetting = "columns";
inline constexpr const char* kCopyOptionsSetting = "copy-options";
// The kinds to generate, with a space after each. No case needs it.
inline constexpr const char* kOperationsSetting = "operations";

// Throws BadCase for settings that make no sense.
EngineTarget TargetFor(const Settings& settings);
// Empty for all.
std::set<OperationKind> OperationsOf(const Settings& settings);

// Those that it takes to perform this run.
Settings SettingsOfCase(Settings settings, const Run& run);

}  // namespace unplug::fuzz
