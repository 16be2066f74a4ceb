#include "fuzz/search/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "faults/model/hash.h"

namespace unplug::fuzz {
namespace {

constexpr double kMaxSamples = 200;

uint64_t StatesAt(const Summary& summary, double seconds) {
  if (seconds >= summary.seconds) return summary.tally.crash_states;
  const auto after =
      std::ranges::upper_bound(summary.samples, seconds, {}, &Summary::Sample::seconds);
  return after == summary.samples.begin() ? 0 : std::prev(after)->crash_states;
}

// Samples lie ever further apart, and the early ones are thinned out to match.
void AddSample(std::vector<Summary::Sample>& samples, Summary::Sample sample) {
  const double gap = sample.seconds / kMaxSamples;
  if (!samples.empty() && sample.seconds - samples.back().seconds < gap) return;
  double last = 0;
  std::erase_if(samples, [&](const Summary::Sample& old) {
    if (old.seconds - last < gap / 2) return true;
    last = old.seconds;
    return false;
  });
  samples.push_back(sample);
}

void Join(std::vector<Group>& groups, Group other) {
  const auto same = std::ranges::find(groups, other.id, &Group::id);
  if (same == groups.end()) {
    groups.push_back(std::move(other));
    return;
  }
  const uint64_t count = same->count + other.count;
  const auto [run, seed] =
      std::min(std::pair(same->run, same->seed), std::pair(other.run, other.seed));
  // What has been shrunk is held against its like, so that a resume changes no choice.
  const bool both_shrunk = same->shrunk && other.shrunk;
  const auto rank = [&](const Group& group) {
    const Finding& finding = both_shrunk ? group.shown() : group.smallest;
    return std::tuple(!finding.repeats, finding.operations, group.run);
  };
  if (rank(other) < rank(*same)) *same = std::move(other);
  same->count = count;
  same->run = run;
  same->seed = seed;
}

}  // namespace

std::optional<faults::Coverage> RankedProgress::total_coverage() const {
  std::optional<faults::Coverage> total = coverage;
  if (total) total->Add(further_coverage);
  return total;
}

void RankedProgress::Merge(const RankedProgress& other) {
  shares += other.shares;
  if (coverage && other.coverage) coverage->Add(*other.coverage);
  further_coverage.Add(other.further_coverage);
  seconds_left = std::max(seconds_left, other.seconds_left);
  for (uint64_t RankedProgress::* count :
       {&RankedProgress::further_runs, &RankedProgress::further_runs_done,
        &RankedProgress::possible_errors, &RankedProgress::crashes_judged,
        &RankedProgress::crashes_left, &RankedProgress::runs_left})
    this->*count += other.*count;
}

std::string Group::CaseName() const {
  // All findings of a ranked campaign come from one seed.
  return fmt::format("{}-{:x}.case", counts_states() ? id : smallest.failure.kind, seed);
}

void Summary::Add(uint64_t run, uint64_t run_seed, const RunResult& result) {
  ++runs;
  digest += faults::Mix(run_seed, result.digest);
  tally.Add(result.tally);
  warnings.insert(result.warnings.begin(), result.warnings.end());
  AddError(result.error);
  TakeSample();
  for (const auto& [probe, hits] : result.tally.probes) {
    if (hits > 0) probe_seconds.try_emplace(probe, seconds);
  }
  for (const Finding& finding : result.findings)
    Join(findings,
         {finding.id(), std::max<uint64_t>(finding.states, 1), run, finding.seed, finding});
  for (Group& group : findings) group.count += CountOf(result.recurrences, group.id);
}

void Summary::AddError(const std::string& words) {
  if (error.find(words) == std::string::npos) error += (error.empty() ? "" : "\n") + words;
}

void Summary::TakeSample() { AddSample(samples, {seconds, tally.crash_states}); }

void Summary::Merge(const Summary& other) {
  const double longest = std::max(seconds, other.seconds);
  std::vector<Sample> sums;
  for (int step = 1; step <= kMaxSamples; ++step) {
    const double at = longest * (step / kMaxSamples);
    sums.push_back({at, StatesAt(*this, at) + StatesAt(other, at)});
  }
  samples = std::move(sums);
  seconds = longest;
  runs += other.runs;
  digest += other.digest;
  tally.Add(other.tally);
  AddError(other.error);
  warnings.insert(other.warnings.begin(), other.warnings.end());
  for (const auto& [probe, at] : other.probe_seconds) {
    double& first = probe_seconds.try_emplace(probe, at).first->second;
    first = std::min(first, at);
  }
  for (const Group& group : other.findings) Join(findings, group);
  std::ranges::sort(findings, {}, [](const Group& group) { return std::tie(group.run, group.id); });
  if (!ranked || !other.ranked) {
    ranked = ranked ? ranked : other.ranked;
    return;
  }
  if (ranked->shape != other.ranked->shape && ranked->shape != 0 && other.ranked->shape != 0)
    AddError(
        "the shards have recorded different calls or promises, so their shares do not add up to "
        "a floor; make the command do the same each time, or search with no --shard");
  ranked->Merge(*other.ranked);
}

bool Summary::HasFindingBeside(const std::set<std::string>& accepted) const {
  return std::ranges::any_of(findings,
                             [&](const Group& group) { return !accepted.contains(group.id); });
}

std::vector<std::string> Summary::ProbesNeverHit() const {
  std::vector<std::string> names;
  for (const auto& [name, count] : tally.probes) {
    if (count == 0) names.push_back(name);
  }
  return names;
}

}  // namespace unplug::fuzz
