// Many runs on many cores.
#pragma once

#include <chrono>
#include <functional>

#include "fuzz/core/performer.h"
#include "fuzz/core/summary.h"

namespace unplug::fuzz {

struct CampaignOptions {
  uint64_t seed = 0;
  uint64_t runs = UINT64_MAX;
  std::chrono::duration<double> time = std::chrono::duration<double>::max();
  size_t jobs = 1;
  bool keep_going = false;
  FaultLimits limits;
  Launcher launcher;  // for a guided campaign
  // Called several times a second. Returns false to interrupt the campaign.
  std::function<bool(const Summary&)> progress = [](const Summary&) { return true; };
};

uint64_t SeedOfRun(uint64_t campaign_seed, uint64_t index);

// Takes results in the order of their runs, so the summary of a given number of runs does not
// depend on the jobs.
Summary RunCampaign(const Target& target, const CampaignOptions& options);

// With every fault, verdict and probe at zero.
Summary EmptySummary(const Target& target, std::string command, uint64_t seed);

}  // namespace unplug::fuzz
