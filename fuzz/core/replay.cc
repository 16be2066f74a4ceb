#include "fuzz/core/replay.h"

#include "fuzz/core/nearby.h"
#include "fuzz/core/performer.h"

namespace unplug::fuzz {

Case CaseOf(const Target& target, const RunResult& result) {
  const Finding& finding = result.finding.value();
  Case saved = ParseCase(finding.run, target.OperationNames());
  saved.kind = finding.failure.kind;
  saved.summary = finding.failure.message;
  saved.digest = result.digest;
  return saved;
}

Replayed ReplaySeed(const Target& target, uint64_t seed, const FaultLimits& limits) {
  Performer performer(target, limits);
  Replayed replayed{performer.Perform(seed)};
  const std::optional<Finding>& finding = replayed.result.finding;
  replayed.run = finding ? performer.RunOf(*finding) : GenerateRun(target, seed, limits);
  return replayed;
}

Replayed ReplayCase(const Target& target, const Case& saved) {
  Performer quiet(target);
  Replayed replayed{quiet.Perform(saved.run)};
  replayed.drifted = saved.digest != 0 && replayed.result.digest != saved.digest;
  Tally tally = replayed.result.tally;
  while (replayed.drifted && !replayed.result.finding && replayed.searched < kNearbyRuns) {
    Run nearby = Nearby(saved.run, 0, replayed.searched++);
    // What once failed in a life may now show only in its crash states.
    nearby.lives.back().crash_points = std::max(nearby.lives.back().crash_points, 4U);
    nearby.lives.back().states_per_point = std::max(nearby.lives.back().states_per_point, 2U);
    const RunResult result = quiet.Perform(nearby);
    tally.Add(result.tally);
    if (result.finding) replayed.result = result;
  }
  replayed.result.tally = tally;
  const std::optional<Finding>& finding = replayed.result.finding;
  replayed.run = finding ? quiet.RunOf(*finding) : saved.run;
  return replayed;
}

}  // namespace unplug::fuzz
