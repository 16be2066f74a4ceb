#include "fuzz/search/replay.h"

#include <fmt/core.h>

#include <cmath>

#include "fuzz/search/confirmation.h"
#include "fuzz/search/nearby.h"
#include "fuzz/search/saved_finding.h"
#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {
namespace {

constexpr uint64_t kRerunsInDoubt = 30;

// Returns so many that a finding which is still there would be missed once in a hundred times, or
// nothing if the case cannot say.
std::optional<uint64_t> TriesToTrustAMiss(const Case& saved) {
  if (!saved.settings.contains(kTriesSetting)) return std::nullopt;
  const auto repeats = static_cast<double>(NumberSetting(saved.settings, kRepeatsSetting));
  const auto tries = static_cast<double>(NumberSetting(saved.settings, kTriesSetting));
  if (repeats < 2 || repeats > tries) return std::nullopt;
  // So few tries may have been lucky.
  const double chance = (repeats - 1) / (tries + 1);
  return std::max(kReruns, static_cast<uint64_t>(std::ceil(std::log(0.01) / std::log1p(-chance))));
}

}  // namespace

Case CaseOf(const Target& target, const Finding& finding, uint64_t digest) {
  Case saved = ParseCase(finding.run, target.info().operations);
  saved.kind = finding.failure.kind;
  saved.summary = finding.failure.message;
  saved.digest = digest;
  saved.settings.merge(target.SettingsFor(saved.run));
  saved.attachment = finding.attachment;
  return saved;
}

Replayed ReplaySeed(const Target& target, uint64_t seed, const FaultLimits& limits) {
  WorkerClient client(target, limits);
  Replayed replayed{client.Perform(seed)};
  const Finding* finding = replayed.result.finding();
  replayed.run = finding ? client.RunOf(*finding) : GenerateRun(target, seed, limits);
  return replayed;
}

Replayed ReplayCase(const Target& target, const Case& saved) {
  WorkerClient quiet(target);
  Replayed replayed{quiet.Perform(saved.run)};
  replayed.drifted = saved.digest != 0 && replayed.result.digest != saved.digest;
  Tally tally = replayed.result.tally;
  while (replayed.drifted && !replayed.result.finding() && replayed.searched < kNearbyRuns) {
    Run nearby = Nearby(saved.run, 0, replayed.searched++);
    // What once failed in a life may now show only in its crash states.
    nearby.lives.back().crash_points = std::max(nearby.lives.back().crash_points, 4U);
    nearby.lives.back().states_per_point = std::max(nearby.lives.back().states_per_point, 2U);
    const RunResult result = quiet.Perform(nearby);
    tally.Add(result.tally);
    if (result.finding()) replayed.result = result;
  }
  replayed.result.tally = tally;
  const Finding* finding = replayed.result.finding();
  replayed.run = finding ? quiet.RunOf(*finding) : saved.run;
  return replayed;
}

RunResult CheckAgain(const SavedState& state, const Case& saved) {
  RunResult result{state.state.disk.durable().Hash(), {.crash_states = 1}};
  const std::optional<faults::Failure> failure = state.judge->Check(state.state).failure;
  if (!failure) return result;
  Finding& finding = result.findings.emplace_back(SavedFinding(saved));
  finding.judge_output = state.judge->Recheck(state.state);
  // Without the other moments of its recording, a state may look worse than it was.
  faults::Failure& shown = finding.failure;
  if (failure->seen == shown.seen) return result;
  const std::string cause = state.judge->traits().gives_symptoms ? shown.cause : failure->cause;
  shown = {failure->kind, cause, failure->message, failure->expected, failure->seen, shown.source};
  return result;
}

Summary Rerun(const Target& target, const Case& saved, CampaignOptions options) {
  options.seed = saved.run.seed;
  options.limits = {saved.run.faults, saved.run.profile};
  if (target.info().is_ranked) return RunCampaign(target, options);
  Summary summary = EmptySummary(target, "replay", saved.run.seed);
  RunContext context;
  const std::optional<uint64_t> enough = TriesToTrustAMiss(saved);
  for (uint64_t attempt = 0; attempt < enough.value_or(kRerunsInDoubt) && summary.error.empty() &&
                             !summary.HasFindingBeside(options.accepted);
       ++attempt) {
    const Run run = RerunOf(saved.run, attempt);
    summary.Add(summary.runs, run.seed,
                Perform(target, run, context, {options.observer, {}, options.accepted}));
  }
  const auto has_hit = [&](const faults::Injection& injection) {
    return CountOf(summary.tally.faults, NameOf(FaultOf(injection.call, injection.error))) > 0;
  };
  const std::vector<faults::Injection>& injections = saved.run.lives.back().injections;
  if (!injections.empty() && std::ranges::none_of(injections, has_hit) &&
      !summary.HasFindingBeside(options.accepted) && summary.error.empty())
    summary.error = "no run came to the call that the case makes fail";
  if (!enough && !summary.HasFindingBeside(options.accepted) && summary.error.empty())
    summary.error = fmt::format(
        "the finding did not come back in {} runs, but that shows no fix: {}", summary.runs,
        saved.settings.contains(kTriesSetting)
            ? "it hardly ever did on the build that has it"
            : "the case does not say how often it should, which `unplug shrink` measures on the "
              "build that has it");
  return summary;
}

RunResult ShrinkFinding(const Target& target, const Finding& finding, const ShrinkBudget& budget,
                        const Launcher& launcher, size_t jobs) {
  if (!target.info().is_ranked) return Shrink(target, finding, budget, launcher, jobs);
  RunResult smallest{.findings = {finding}};
  const auto has_time = [&] { return budget({smallest.findings[0].operations, 0}); };
  // Without a limit of time, each of its findings is shrunk to the end.
  CampaignOptions options{.observer = {.has_left = [&] { return !has_time(); }}};
  const Case saved = ParseCase(finding.run, target.info().operations);
  for (bool has_other = true; has_other && has_time();) {
    const Summary summary = Rerun(target, saved, options);
    if (!summary.error.empty() && summary.findings.empty()) throw std::runtime_error(summary.error);
    has_other = summary.HasFindingBeside(options.accepted);
    for (const Group& group : summary.findings) {
      options.accepted.insert(group.id);
      // One whose shrinking was cut short has an id of its own.
      const bool is_alike =
          group.id == finding.id() ||
          (finding.operations > 1 && group.smallest.failure.kind == finding.failure.kind);
      if (is_alike && group.smallest.operations < smallest.findings[0].operations)
        smallest.findings = {group.smallest};
      has_other = has_other && !is_alike;
    }
  }
  return smallest;
}

void AddAdvice(const Target& target, const Advice& advice, faults::FaultSet faults,
               const std::function<bool()>& interrupted, Finding& finding) {
  WorkerClient client(target, {}, {.advice = advice});
  Run run = client.RunOf(finding);
  for (const faults::Fault fault : faults::kFaults) {
    if (faults.Has(fault) && faults::kHonestFaults.Has(fault)) run.faults.Add(fault);
  }
  const bool is_simulated = target.info().is_simulated;
  for (uint64_t attempt = 0; attempt < (is_simulated ? 1 : kReruns); ++attempt) {
    client.Start(is_simulated ? run : NearbyWithItsStalls(run, 0, attempt));
    while (!client.worker().Await()) {
      if (interrupted()) return;
    }
    const RunResult result = client.Finish();
    const Finding* again = result.finding();
    if (again == nullptr || again->id() != finding.id() || (!again->fix && !again->confirmation))
      continue;
    finding.fix = again->fix;
    finding.confirmation = again->confirmation;
    Case saved = ParseCase(finding.run, target.info().operations);
    for (const auto& [name, value] : ParseCase(again->run, target.info().operations).settings) {
      if (name.starts_with(kConfirmedPrefix)) saved.settings[name] = value;
    }
    finding.run = FormatCase(saved, target.info().operations);
    return;
  }
  const std::string words = is_simulated ? "its run does not come to an end"
                                         : "it did not fail again when it was recorded anew";
  if (advice.suggest) finding.fix = {{}, false, words};
  if (!advice.confirm_on.empty()) finding.confirmation = {false, words};
}

}  // namespace unplug::fuzz
