// Case files on disk, and the engine's settings in them.
#pragma once

#include <chrono>
#include <string>

#include "fuzz/core/case_file.h"
#include "fuzz/core/summary.h"
#include "fuzz/targets/engine/engine_target.h"

namespace unplug::cli {

inline constexpr const char* kBugSetting = "bug";
inline constexpr const char* kCopyDataSetting = "copy-data";
inline constexpr const char* kColumnsSetting = "columns";
inline constexpr const char* kCopyOptionsSetting = "copy-options";

// How long a finding is shrunk for when nobody has asked for more.
inline constexpr std::chrono::seconds kShrinkTime{5};

// Throws BadInput for settings that make no sense.
fuzz::EngineTarget TargetFor(const fuzz::Settings& settings,
                             const std::set<fuzz::OperationKind>& operations = {});

struct LoadedCase {
  fuzz::Case saved;
  fuzz::EngineTarget target;
};

// A `bug` that is not empty takes the place of the saved one. Throws BadInput.
LoadedCase LoadCase(const std::string& path, const std::string& bug = "");

// Shrinks the group's finding for up to `time`, which may be zero, and writes its case to `path`.
void ShrinkAndSave(const fuzz::Target& target, fuzz::Settings settings,
                   std::chrono::duration<double> time, const std::string& path,
                   fuzz::Summary::Group& group);

// Makes the folder, and throws BadInput if it cannot be written to.
void PrepareFolder(const std::string& path);

}  // namespace unplug::cli
