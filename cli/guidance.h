// Finds the libFuzzer programs that a guided search runs.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/report/conclusion.h"
#include "fuzz/search/campaign.h"

namespace unplug::cli {

// Returns the path of the program with the sanitizers. Throws if there is none.
std::string SanitizedProgram();

// Returns the launcher for shrinking a guided campaign's finding, which is empty unless only a
// sanitizer sees that.
fuzz::Launcher ShrinkingLauncher(const fuzz::Settings& settings, const fuzz::Group& group);

// Has the commands for what only a sanitizer sees name the sanitizer build.
void ReplayWithSanitizers(fuzz::Report& report);

// Makes it a guided campaign. The first corpus directory is created if need be, and gains inputs.
// The target outlives the options.
void Guide(fuzz::CampaignOptions& options, const fuzz::Target& target,
           const fuzz::Settings& settings, const std::vector<std::string>& corpus);

}  // namespace unplug::cli
