#include "fuzz/core/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/core/report/words.h"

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

std::string Shortfall(const Summary::Shards& shards) {
  std::vector<std::string> parts;
  for (const auto& [numbers, state] :
       {std::pair(&shards.missing, "missing"), std::pair(&shards.unfinished, "unfinished")}) {
    if (numbers->empty()) continue;
    const bool many = numbers->size() > 1;
    parts.push_back(fmt::format("shard{} {} of {} {} {}", many ? "s" : "",
                                fmt::join(*numbers, ", "), shards.count, many ? "are" : "is",
                                state));
  }
  return fmt::format("{}", fmt::join(parts, ", and "));
}

// Such as "a, b and c".
std::string Listed(const std::vector<std::string>& words) {
  if (words.size() < 2) return fmt::format("{}", fmt::join(words, ""));
  return fmt::format("{} and {}", fmt::join(std::span(words).first(words.size() - 1), ", "),
                     words.back());
}

// Such as "12 crash states of one life, with the faults lose and tear". The search of a program
// tries each fault that was asked for wherever it applies. A campaign can claim only those that it
// met.
std::string WhatWasJudged(const Summary& summary) {
  const Tally& tally = summary.tally;
  const std::optional<ProgramFacts>& facts = summary.program_facts;
  std::vector<std::string> names = facts ? facts->faults : std::vector<std::string>();
  for (const std::string_view name : faults::kFaultNames) {
    if (!facts && CountOf(tally.faults, name) > 0) names.emplace_back(name);
  }
  std::string words = Counted(tally.crash_states, "crash state");
  if (tally.most_lives > 0)
    words += tally.most_lives == 1 ? " of one life"
                                   : fmt::format(" of up to {} lives in a row", tally.most_lives);
  words += names.empty()
               ? ", in which no fault changed anything"
               : fmt::format(", with the fault{} {}", names.size() > 1 ? "s" : "", Listed(names));
  if (facts) words += fmt::format(" on {} rules", facts->profile);
  if (facts && facts->exhaustive()) words += ", which is exhaustive for this one recording";
  const uint64_t wrong = CountOf(tally.lying_disk, "silently-wrong");
  if (wrong > 0)
    words += fmt::format("; where the disk lied, {} {} silently wrong, which counts as no finding",
                         Grouped(wrong), wrong == 1 ? "was" : "were");
  return words;
}

}  // namespace

std::string Group::CaseName() const {
  // All findings of a program come from one seed.
  return fmt::format("{}-{:x}.case", evidence ? id : smallest.failure.kind, seed);
}

void Summary::Add(uint64_t run, uint64_t run_seed, const RunResult& result) {
  ++runs;
  digest += faults::Mix(run_seed, result.digest);
  tally.Add(result.tally);
  warnings.insert(result.warnings.begin(), result.warnings.end());
  AddObstacle(result.obstacle);
  TakeSample();
  for (const auto& [probe, hits] : result.tally.probes) {
    if (hits > 0) probe_seconds.try_emplace(probe, seconds);
  }
  if (const std::optional<Finding>& finding = result.finding)
    Join(findings, {finding->id(), 1, run, finding->seed, *finding});
}

void Summary::AddObstacle(const std::string& words) {
  if (obstacle.find(words) == std::string::npos) obstacle += (obstacle.empty() ? "" : "\n") + words;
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
  AddObstacle(other.obstacle);
  warnings.insert(other.warnings.begin(), other.warnings.end());
  for (const auto& [probe, at] : other.probe_seconds) {
    double& first = probe_seconds.try_emplace(probe, at).first->second;
    first = std::min(first, at);
  }
  for (const Group& group : other.findings) Join(findings, group);
  std::ranges::sort(findings, {}, &Group::run);
}

std::vector<std::string> Summary::Accept(const std::set<std::string>& ids) {
  std::set<std::string> unmatched = ids;
  for (Group& group : findings) group.accepted = unmatched.erase(group.id) > 0;
  return {unmatched.begin(), unmatched.end()};
}

Summary::Outcome Summary::outcome() const {
  if (!std::ranges::all_of(findings, &Group::accepted)) return Outcome::kFailed;
  const bool whole = !interrupted && obstacle.empty() && (!shards || Shortfall(*shards).empty());
  return whole && tally.crash_states > 0 ? Outcome::kPassed : Outcome::kNoVerdict;
}

std::string Summary::Headline() const {
  const auto accepted = static_cast<size_t>(std::ranges::count(findings, true, &Group::accepted));
  const std::string beside = accepted > 0 ? fmt::format(", beside {} accepted", accepted) : "";
  const std::string shortfall = shards ? Shortfall(*shards) : "";
  if (const size_t count = findings.size() - accepted; count > 0) {
    return fmt::format("{} finding{}{}{}{}.", count, count > 1 ? "s" : "",
                       interrupted ? " so far" : "", beside,
                       shortfall.empty() ? "" : "; " + shortfall);
  }
  if (interrupted) return fmt::format("Not finished, with nothing found so far{}.", beside);
  if (!obstacle.empty())
    return fmt::format("No verdict: {}{}.", obstacle.substr(0, obstacle.find_first_of(":;\n")),
                       shortfall.empty() ? "" : "; " + shortfall);
  if (!shortfall.empty()) return fmt::format("No verdict: {}.", shortfall);
  if (tally.crash_states == 0) return "No verdict: no crash state was explored.";
  if (program_facts && !program_facts->coverage && accepted == 0)
    return runs == 1 ? "Nothing found: the saved state passes."
                     : "Nothing found: the saved states pass.";
  if (accepted == 0) return fmt::format("Nothing found in {}.", WhatWasJudged(*this));
  if (program_facts && !program_facts->coverage) return fmt::format("Nothing new found{}.", beside);
  return fmt::format("Nothing new found{}, in {}.", beside, WhatWasJudged(*this));
}

std::vector<std::string> Summary::ProbesNeverHit() const {
  std::vector<std::string> names;
  for (const auto& [name, count] : tally.probes) {
    if (count == 0) names.push_back(name);
  }
  return names;
}

}  // namespace unplug::fuzz
