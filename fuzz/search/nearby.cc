#include "fuzz/search/nearby.h"

#include <algorithm>

namespace unplug::fuzz {
namespace {

constexpr uint32_t kPointsInLastLife = 8;
constexpr uint32_t kStatesPerPoint = 6;

void Reschedule(Life& life, uint64_t number) {
  faults::Random random(faults::Mix(life.schedule.seed, number));
  life.seed = random.Next();
  life.schedule.seed = random.Next();
  // A shorter life needs its switches closer together, and its errors sooner.
  if (random.OneIn(4))
    life.schedule.mean_steps_per_switch = static_cast<uint32_t>(random.Between(1, 100));
  for (faults::Injection& injection : life.injections) {
    if (random.OneIn(2))
      injection.first = static_cast<uint32_t>(random.Between(injection.first / 2, injection.first));
  }
}

}  // namespace

void DropUnusedFaults(Run& run) {
  for (const faults::Fault fault : faults::kFaults) {
    // A life that is still searched may use any of them.
    const auto uses = [&](const Life& life) {
      return life.crash_points > 0 || life.planned_faults().Has(fault);
    };
    if (std::ranges::none_of(run.lives, uses)) run.faults.Remove(fault);
  }
}

Run Nearby(Run run, size_t first_life, uint64_t number) {
  // Mostly the faults that did it before, and sometimes others, which may do it with less.
  if (number % 4 != 3) DropUnusedFaults(run);
  for (size_t index = first_life; index < run.lives.size(); ++index) {
    Life& life = run.lives[index];
    if (!life.crashes.empty()) {
      // Of an earlier life, all that is wanted is one state to go on from.
      life.crash_points = index + 1 == run.lives.size() ? kPointsInLastLife : 1;
      life.states_per_point = kStatesPerPoint;
      life.crashes.clear();
    }
    life.other_disk_crashes.reset();
    if (number > 0) Reschedule(life, number);
  }
  return run;
}

Run NearbyWithItsStalls(const Run& run, size_t first_life, uint64_t number) {
  Run nearby = Nearby(run, first_life, number);
  for (size_t life = 0; life < run.lives.size(); ++life)
    nearby.lives[life].schedule = run.lives[life].schedule;
  return nearby;
}

Run RerunOf(const Run& run, uint64_t number) {
  Run rerun = NearbyWithItsStalls(run, 0, number);
  // A pass must have been earned by some crash.
  Life& last = rerun.lives.back();
  last.crash_points = std::max(last.crash_points, 1U);
  last.states_per_point = std::max(last.states_per_point, 2U);
  return rerun;
}

}  // namespace unplug::fuzz
