#include "fuzz/core/replay.h"

#include "fuzz/core/performer.h"
#include "fuzz/core/shrinker.h"

namespace unplug::fuzz {

Replayed ReplayCase(const Target& target, const Case& saved, const Audience& audience) {
  Performer quiet(target);
  Run run = saved.run;
  Replayed replayed{quiet.Perform(run)};
  replayed.drifted = replayed.result.digest != saved.digest;
  Tally tally = replayed.result.tally;
  while (replayed.drifted && !replayed.result.finding && replayed.searched < kNearbyRuns) {
    Run nearby = Nearby(saved.run, 0, replayed.searched++);
    // What once failed in a life may now show only in its crash states.
    nearby.lives.back().crash_points = std::max(nearby.lives.back().crash_points, 4U);
    nearby.lives.back().states_per_point = std::max(nearby.lives.back().states_per_point, 2U);
    const RunResult result = quiet.Perform(nearby);
    tally.Add(result.tally);
    if (!result.finding) continue;
    replayed.result = result;
    run = quiet.RunOf(*result.finding);
  }
  replayed.result.tally = tally;
  if (audience.narrator || audience.on_failing_disk) Performer(target, {}, audience).Perform(run);
  return replayed;
}

}  // namespace unplug::fuzz
