// Case files on disk.
#pragma once

#include <chrono>
#include <string>

#include "fuzz/core/case_file.h"
#include "fuzz/core/shrinker.h"
#include "fuzz/core/summary.h"
#include "fuzz/targets/engine/settings.h"

namespace unplug::cli {

struct LoadedCase {
  fuzz::Case saved;
  fuzz::EngineTarget target;
};

// A `bug` that is not empty takes the place of the saved one. Throws BadInput.
LoadedCase LoadCase(const std::string& path, const std::string& bug = "");

struct Shrinking {
  fuzz::Patience patience;
  bool guided = false;  // whether a guided search made the finding
};

// From now on: brief once a case is small, and longer while it is not.
fuzz::Patience UsualPatience();

// Shrinks the group's finding, and writes its case to `path`.
void ShrinkAndSave(const fuzz::Target& target, const fuzz::Settings& settings,
                   const Shrinking& shrinking, const std::string& path,
                   fuzz::Summary::Group& group);

// Makes the folder, and throws BadInput if it cannot be written to.
void PrepareFolder(const std::string& path);

}  // namespace unplug::cli
