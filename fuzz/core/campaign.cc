#include "fuzz/core/campaign.h"

#include <poll.h>

#include <algorithm>
#include <deque>

#include "fuzz/core/performer.h"

namespace unplug::fuzz {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kProgressIntervalMs = 200;

class Campaign {
 public:
  Campaign(const Target& target, const CampaignOptions& options)
      : options_(options),
        end_(options.runs),
        summary_(EmptySummary(target, "fuzz", options.seed)) {
    while (slots_.size() < std::min<uint64_t>(options.jobs, options.runs))
      slots_.emplace_back(target, options);
  }

  Summary Run() {
    for (Dispatch(); summary_.runs < std::min(next_, end_); Dispatch()) {
      Collect();
      summary_.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
      if (summary_.seconds >= options_.time.count()) end_ = std::min(end_, next_);
      summary_.interrupted = !options_.progress(summary_);
      if (summary_.interrupted) break;
    }
    return std::move(summary_);
  }

 private:
  struct Slot {
    Slot(const Target& target, const CampaignOptions& options)
        : performer(target, options.limits, {}, options.launcher) {}
    Performer performer;
    std::optional<uint64_t> run;
  };

  void Dispatch() {
    for (Slot& slot : slots_) {
      if (slot.run || next_ >= end_) continue;
      slot.performer.Start(SeedOfRun(options_.seed, next_));
      slot.run = next_++;
    }
  }

  void Collect() {
    std::vector<pollfd> waits;
    waits.reserve(slots_.size());
    for (const Slot& slot : slots_)
      waits.push_back({slot.run ? slot.performer.descriptor() : -1, POLLIN, 0});
    if (poll(waits.data(), waits.size(), kProgressIntervalMs) <= 0) return;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const std::optional<uint64_t> run =
          waits[i].revents != 0 ? std::exchange(slots_[i].run, std::nullopt) : std::nullopt;
      if (!run) continue;
      const RunResult& result = finished_[*run] = slots_[i].performer.Finish();
      if (result.finding && !options_.keep_going) end_ = std::min(end_, *run + 1);
    }
    while (summary_.runs < end_ && finished_.contains(summary_.runs)) {
      const auto next = finished_.extract(summary_.runs);
      summary_.Add(SeedOfRun(options_.seed, next.key()), next.mapped());
    }
  }

  const CampaignOptions& options_;
  const Clock::time_point start_ = Clock::now();
  std::deque<Slot> slots_;
  uint64_t next_ = 0;                       // the run to hand out
  uint64_t end_;                            // no run from here on counts
  std::map<uint64_t, RunResult> finished_;  // ahead of their turn
  Summary summary_;
};

}  // namespace

uint64_t SeedOfRun(uint64_t campaign_seed, uint64_t index) {
  return faults::Mix(faults::Mix(0, campaign_seed), index);
}

Summary RunCampaign(const Target& target, const CampaignOptions& options) {
  return Campaign(target, options).Run();
}

Summary EmptySummary(const Target& target, std::string command, uint64_t seed) {
  Summary summary{.command = std::move(command), .seed = seed};
  for (const std::string_view fault : faults::kFaultNames)
    summary.tally.faults[std::string(fault)] = 0;
  for (const char* verdict : kVerdictNames) summary.tally.lying_disk[verdict] = 0;
  for (const std::vector<std::string>& names : {target.ProbeNames(), RunnerProbeNames()}) {
    for (const std::string& probe : names) summary.tally.probes[probe] = 0;
  }
  return summary;
}

}  // namespace unplug::fuzz
