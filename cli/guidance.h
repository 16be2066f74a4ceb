// Finds the libFuzzer program that a guided search runs.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/report/conclusion.h"
#include "fuzz/search/campaign.h"

namespace unplug::cli {

// Returns its path. Throws if there is none.
std::string GuidedProgram();

// Has the commands for what only a sanitizer sees name the sanitizer build.
void ReplayWithSanitizers(fuzz::Report& report);

// Makes it a guided campaign. The first corpus directory is created if need be, and gains inputs.
void Guide(fuzz::CampaignOptions& options, const fuzz::Settings& settings,
           const std::vector<std::string>& corpus);

}  // namespace unplug::cli
