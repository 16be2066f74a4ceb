// Many runs on many cores.
#pragma once

#include <chrono>
#include <functional>

#include "fuzz/search/backlog.h"
#include "fuzz/search/summary.h"
#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {

struct CampaignOptions {
  Budget budget() const {
    return {time < Seconds::max() ? std::optional(time) : std::nullopt,
            most_states < UINT64_MAX ? std::optional(most_states) : std::nullopt};
  }

  uint64_t seed = 0;
  uint64_t runs = UINT64_MAX;  // of all shards together
  std::chrono::duration<double> time = std::chrono::duration<double>::max();
  size_t jobs = 1;
  bool keep_going = false;
  FaultLimits limits;
  // These two are for a guided campaign. A few of its runs come from the backlog, and all of them
  // once the time or the runs that are left are only enough for that.
  Launcher launcher;
  std::shared_ptr<Backlog> backlog;
  faults::Shard shard;
  std::set<std::string> accepted;  // the ids of findings that do not end it
  std::chrono::duration<double> stuck_after = kStuckAfter;
  // What it had come to, if it is being resumed. Its runs and its time count.
  std::optional<Summary> resumed;
  // Called several times a second. Returns false to interrupt the campaign.
  std::function<bool(const Summary&)> progress = [](const Summary&) { return true; };
  // The first run's seed is the campaign's, so a run's seed starts a campaign with just that run.
  bool starts_with_own_seed = false;

  // The rest is for a ranked campaign, which runs in this process. There `time` is the user's
  // limit, and `runs` and `jobs` mean nothing.
  uint64_t most_states = UINT64_MAX;
  Advice advice;
  RunObserver observer;
};

uint64_t SeedOfRun(uint64_t campaign_seed, uint64_t index);

// Performs generated runs in workers, or a ranked campaign if that is what the target has.
//
// Takes results in the order of their runs, so the summary of a given number of runs does not
// depend on the jobs, and any summary that `progress` sees can be resumed from.
//
// A run whose worker dies or hangs is tried once more. If it then ends well, the first death is a
// finding that does not repeat, and the campaign goes on. A run with no verdict ends the campaign,
// and its error stays in the summary until a resume has performed that run again.
Summary RunCampaign(const Target& target, const CampaignOptions& options);

// Returns a summary with every fault, verdict and probe at zero.
Summary EmptySummary(const Target& target, std::string command, uint64_t seed);

}  // namespace unplug::fuzz
