// The parts of `unplug bundle`, which fills a directory and then packs it.
#pragma once

#include <filesystem>

#include "fuzz/case/case_file.h"
#include "fuzz/search/result.h"

namespace unplug::cli {

// The user's own files that a judge's commands name: those after $UNPLUG_SCENARIO_DIR or
// $UNPLUG_CWD, and the scripts below those two directories that have their whole path.
class NamedFiles {
 public:
  // Looks for them in the script. The settings are those of its case.
  NamedFiles(const fuzz::Settings& settings, const std::string& script);

  // Copies them into `dir`, with a file "settings" that points the two variables there. Returns
  // their paths from `dir`.
  std::vector<std::string> CopyTo(const std::filesystem::path& dir) const;
  // Returns the script with @FILES@, which stands for that directory, in each whole path.
  std::string Relocated(std::string script) const;

 private:
  std::map<std::string, std::filesystem::path> directories_;  // by variable
  std::set<std::filesystem::path> files_;
  std::set<std::string> whole_paths_;
  std::filesystem::path top_;  // the deepest directory that holds them all
};

// What a bundle has come to hold.
struct BundleContents {
  enum class Script : uint8_t { kJudgesState, kReplays, kRunsProperty };

  fuzz::Finding finding;
  Script script{};
  std::string versions;
  std::string commands;  // of the case, a line each
  std::vector<std::string> named_files;
  std::string confirmation;  // in words, if the finding was confirmed
};

// Returns the report, which also says what each file in `dir` is.
std::string BundleReadme(const BundleContents& contents, const std::filesystem::path& dir);

}  // namespace unplug::cli
