#include "fuzz/search/campaign.h"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <span>

#include "fuzz/search/ranked_campaign.h"

namespace unplug::fuzz {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kProgressIntervalMs = 200;

// Runs are numbered within the shard.
class Campaign {
 public:
  Campaign(const Target& target, const CampaignOptions& options)
      : options_(options),
        summary_(options.resumed.value_or(EmptySummary(target, "fuzz", options.seed))),
        seconds_before_(summary_.seconds),
        next_(summary_.runs),
        end_(options.shard.ShareOf(options.runs)) {
    const auto ends_it = [&](const Group& group) { return EndsIt(group.smallest); };
    // A run that had no verdict is still owed, even when the time is up.
    if (seconds_before_ >= options.time.count())
      end_ = std::min(end_, next_ + (summary_.error.empty() ? 0 : 1));
    if (std::ranges::any_of(summary_.findings, ends_it)) end_ = next_;
    while (slots_.size() < options.jobs) slots_.emplace_back(target, options);
  }

  Summary Run() {
    for (Dispatch(); summary_.runs < std::min(next_, end_); Dispatch()) {
      Collect();
      summary_.seconds =
          seconds_before_ + std::chrono::duration<double>(Clock::now() - start_).count();
      if (summary_.seconds >= options_.time.count()) end_ = std::min(end_, next_);
      // Before the bookkeeping, so that no worker waits for that.
      Dispatch();
      TakeInOrder();
      if (!options_.progress(summary_)) break;
    }
    return std::move(summary_);
  }

 private:
  struct Slot {
    Slot(const Target& target, const CampaignOptions& options)
        : client(target, options.limits, {}, options.launcher) {}
    WorkerClient client;
    std::optional<uint64_t> run;
    std::optional<Finding> death;  // of the run's first worker
  };

  uint64_t SeedOf(uint64_t run) const {
    const uint64_t index = options_.shard.IndexOf(run);
    return index == 0 && options_.starts_with_own_seed ? options_.seed
                                                       : SeedOfRun(options_.seed, index);
  }

  bool EndsIt(const Finding& finding) const {
    return !options_.keep_going && finding.repeats && !options_.accepted.contains(finding.id());
  }

  void Dispatch() {
    for (Slot& slot : slots_) {
      if (slot.run || next_ >= end_) continue;
      slot.client.Start(SeedOf(next_));
      slot.run = next_++;
    }
  }

  void Collect() {
    std::vector<pollfd> waits;
    waits.reserve(slots_.size());
    for (Slot& slot : slots_) {
      if (slot.run) slot.client.worker().EndIfStuck(options_.stuck_after);
      waits.push_back({slot.run ? slot.client.worker().descriptor() : -1, POLLIN, 0});
    }
    if (poll(waits.data(), waits.size(), kProgressIntervalMs) <= 0) return;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (waits[i].revents != 0) Finish(slots_[i]);
    }
  }

  void Finish(Slot& slot) {
    RunResult result = slot.client.Finish();
    if (result.finding() && !slot.client.worker().alive() && !slot.death) {
      slot.client.Start(slot.client.RunOf(slot.death.emplace(*result.finding())));
      return;
    }
    if (std::optional<Finding> death = std::exchange(slot.death, std::nullopt);
        death && !result.finding()) {
      death->repeats = false;
      death->failure.message += "; the run ended well when it was tried again";
      result.findings = {std::move(*death)};
    }
    const uint64_t run = std::exchange(slot.run, std::nullopt).value();
    if ((result.finding() && EndsIt(*result.finding())) || !result.error.empty())
      end_ = std::min(end_, run + 1);
    finished_[run] = std::move(result);
  }

  void TakeInOrder() {
    while (summary_.runs < end_ && finished_.contains(summary_.runs)) {
      const auto next = finished_.extract(summary_.runs);
      summary_.error = next.mapped().error;
      if (!summary_.error.empty() && !next.mapped().finding()) {
        // It does not count, so that a resume starts with it.
        summary_.warnings.merge(next.mapped().warnings);
        end_ = summary_.runs;
        return;
      }
      summary_.Add(options_.shard.IndexOf(next.key()), SeedOf(next.key()), next.mapped());
    }
  }

  const CampaignOptions& options_;
  Summary summary_;
  const double seconds_before_;
  const Clock::time_point start_ = Clock::now();
  std::deque<Slot> slots_;
  uint64_t next_;                           // the run to hand out
  uint64_t end_;                            // no run from here on counts
  std::map<uint64_t, RunResult> finished_;  // ahead of their turn
};

}  // namespace

uint64_t SeedOfRun(uint64_t campaign_seed, uint64_t index) {
  return faults::Mix(faults::Mix(0, campaign_seed), index);
}

Summary RunCampaign(const Target& target, const CampaignOptions& options) {
  return target.info().is_ranked ? RunRankedCampaign(target, options)
                                 : Campaign(target, options).Run();
}

Summary EmptySummary(const Target& target, std::string command, uint64_t seed) {
  Summary summary{.command = std::move(command), .seed = seed};
  for (const std::string_view fault : faults::kFaultNames)
    summary.tally.faults[std::string(fault)] = 0;
  // The last is only for a user's judge.
  for (const char* verdict :
       std::span(kVerdictNames).first(kVerdictNames.size() - (target.info().is_ranked ? 0 : 1)))
    summary.tally.lying_disk[verdict] = 0;
  for (const std::vector<std::string>& probes :
       {target.info().probes, RunnerProbeNames(target.info())}) {
    for (const std::string& probe : probes) summary.tally.probes[probe] = 0;
  }
  if (target.info().is_ranked) summary.ranked.emplace();
  return summary;
}

}  // namespace unplug::fuzz
