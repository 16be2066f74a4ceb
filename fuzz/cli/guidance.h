// Finds the libFuzzer program that a guided search runs.
#pragma once

#include "fuzz/core/campaign.h"
#include "fuzz/core/case_file.h"

namespace unplug::cli {

// Throws if there is none.
std::string GuidedProgram();

// Has the commands for what only a sanitizer sees name the sanitizer build.
void ReplayWithSanitizers(fuzz::Summary& summary);

// Makes it a guided campaign. The first corpus folder is created if need be, and gains inputs.
void Guide(fuzz::CampaignOptions& options, const fuzz::Settings& settings,
           const std::vector<std::string>& corpus);

}  // namespace unplug::cli
