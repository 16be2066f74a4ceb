// Finds the libFuzzer program that a guided search runs.
#pragma once

#include "fuzz/core/campaign.h"
#include "fuzz/core/case_file.h"

namespace unplug::cli {

// Both are built with the sanitizers. Throw if there is none.
std::string GuidedProgram();
std::string SanitizedUnplug();

// Makes it a guided campaign. The first corpus folder is created if need be, and gains inputs.
void Guide(fuzz::CampaignOptions& options, const fuzz::Settings& settings,
           const std::vector<std::string>& corpus);

}  // namespace unplug::cli
