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

// Of any target. Throws BadInput.
fuzz::Case ReadCase(const std::string& path);
// For the engine. A `bug` that is not empty takes the place of the saved one. Throws BadInput.
LoadedCase LoadCase(const std::string& path, fuzz::Case saved, const std::string& bug = "");

// The result has a finding, and the digest of that finding's own run or else zero.
void SaveCase(const fuzz::Target& target, const fuzz::Settings& settings,
              const fuzz::RunResult& result, const std::string& path);
// Writes its SQL, if it has that, beside the case's path.
void SaveScript(const fuzz::Case& saved, const std::string& path);

// Makes this file the one that the group's replay command names.
void PointAt(const std::string& path, fuzz::Group& group);

struct Shrinking {
  fuzz::Patience patience;
  bool guided = false;  // whether a guided search made the finding
  size_t jobs = 1;
};

// Shrinks the group's finding, and writes its case to `path`.
void ShrinkAndSave(const fuzz::Target& target, const fuzz::Settings& settings,
                   const Shrinking& shrinking, const std::string& path, fuzz::Group& group);

}  // namespace unplug::cli
