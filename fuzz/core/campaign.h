// Many runs on many cores.
#pragma once

#include <chrono>
#include <functional>

#include "fuzz/core/performer.h"
#include "fuzz/core/summary.h"

namespace unplug::fuzz {

// Shards take a campaign's runs in turn, so together they have each one once.
struct Shard {
  uint64_t IndexOf(uint64_t own_run) const { return own_run * count + number - 1; }
  uint64_t ShareOf(uint64_t runs) const { return runs / count + (runs % count >= number ? 1 : 0); }

  uint64_t number = 1;
  uint64_t count = 1;
};

struct CampaignOptions {
  uint64_t seed = 0;
  uint64_t runs = UINT64_MAX;  // of all shards together
  std::chrono::duration<double> time = std::chrono::duration<double>::max();
  size_t jobs = 1;
  bool keep_going = false;
  FaultLimits limits;
  Launcher launcher;  // for a guided campaign
  Shard shard;
  std::set<std::string> accepted;  // the ids of findings that do not end it
  std::chrono::duration<double> stuck_after = kStuckAfter;
  // What it had come to, if it is being resumed. Its runs and its time count.
  std::optional<Summary> resumed;
  // Called several times a second. Returns false to interrupt the campaign.
  std::function<bool(const Summary&)> progress = [](const Summary&) { return true; };
  // The first run's seed is the campaign's, so a run's seed starts a campaign with just that run.
  bool starts_with_own_seed = false;
};

uint64_t SeedOfRun(uint64_t campaign_seed, uint64_t index);

// Takes results in the order of their runs, so the summary of a given number of runs does not
// depend on the jobs, and any summary that `progress` sees can be resumed from.
//
// A run whose worker dies or hangs is tried once more. If it then ends well, the first death is a
// finding that does not repeat, and the campaign goes on. A run with no verdict ends the campaign,
// and its obstacle stays in the summary until a resume has performed that run again.
Summary RunCampaign(const Target& target, const CampaignOptions& options);

// With every fault and verdict at zero, and then each of the target's probes.
Summary EmptySummary(std::string command, uint64_t seed);
Summary EmptySummary(const Target& target, std::string command, uint64_t seed);

}  // namespace unplug::fuzz
