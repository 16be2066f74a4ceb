#include "fuzz/search/campaign.h"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <span>

#include "fuzz/search/ranked_campaign.h"

namespace unplug::fuzz {
namespace {

constexpr int kProgressIntervalMs = 200;
// While there is time, one run in so many comes from the backlog, since such a run takes several
// times as long.
constexpr uint64_t kRunsPerOwedRun = 128;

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
      summary_.seconds = seconds_before_ + watch_.elapsed().count();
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
        : searcher(target, options.limits, {}, options.launcher),
          repeater(target, options.limits, {},
                   options.backlog ? options.backlog->launcher() : Launcher()) {}

    WorkerClient& client() { return is_owed ? repeater : searcher; }
    WorkerClient searcher;
    WorkerClient repeater;  // for the backlog
    bool is_owed = false;   // the run is from there
    Stopwatch since_start;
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

  std::optional<fuzz::Run> TakeOwedRun() const {
    if (!options_.backlog) return std::nullopt;
    Backlog& backlog = *options_.backlog;
    // With a margin, since some runs take far longer than the mean.
    const double in_time = (options_.time.count() - summary_.seconds) *
                           static_cast<double>(slots_.size()) /
                           (1.2 * owed_time_.count() / static_cast<double>(owed_runs_));
    const auto room = static_cast<uint64_t>(std::clamp(
        in_time, 0.0, static_cast<double>(std::min<uint64_t>(end_ - next_, UINT32_MAX))));
    const bool is_its_turn = next_ % kRunsPerOwedRun == kRunsPerOwedRun - 1;
    if (is_its_turn || backlog.size() + kRunsPerOwedRun >= room) backlog.Refresh();
    return is_its_turn || backlog.size() + slots_.size() >= room ? backlog.Take() : std::nullopt;
  }

  void Dispatch() {
    for (Slot& slot : slots_) {
      if (slot.run || next_ >= end_) continue;
      const std::optional<fuzz::Run> owed = TakeOwedRun();
      slot.is_owed = owed.has_value();
      slot.since_start = {};
      owed ? slot.repeater.Start(*owed) : slot.searcher.Start(SeedOf(next_));
      slot.run = next_++;
    }
  }

  void Collect() {
    std::vector<pollfd> waits;
    waits.reserve(slots_.size());
    for (Slot& slot : slots_) {
      if (slot.run) slot.client().worker().EndIfStuck(options_.stuck_after);
      waits.push_back({slot.run ? slot.client().worker().descriptor() : -1, POLLIN, 0});
    }
    if (poll(waits.data(), waits.size(), kProgressIntervalMs) <= 0) return;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (waits[i].revents != 0) Finish(slots_[i]);
    }
  }

  void Finish(Slot& slot) {
    RunResult result = slot.client().Finish();
    if (slot.is_owed) {
      ++owed_runs_;
      owed_time_ += slot.since_start.elapsed();
    }
    if (result.finding() && !slot.client().worker().alive() && !slot.death) {
      slot.client().Start(slot.client().RunOf(slot.death.emplace(*result.finding())));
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
  const Stopwatch watch_;
  std::deque<Slot> slots_;
  // Of the runs from the backlog so far, and of a guess before them.
  uint64_t owed_runs_ = 4;
  Seconds owed_time_{0.5};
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
