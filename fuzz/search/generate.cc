#include "fuzz/search/generate.h"

#include "fuzz/search/draw.h"
#include "fuzz/search/injections.h"

namespace unplug::fuzz {
namespace {

using faults::Fault;
using faults::FaultSet;
using faults::Schedule;

// A race shows during a life, and so takes many lives; a missing sync takes many crash states.
constexpr std::array<uint32_t, 3> kStatesPerLife = {4, 12, 72};

FaultSet DrawFaults(FaultSet allowed) {
  FaultSet faults;
  for (const Fault fault : faults::kFaults) {
    const bool on = fault == Fault::kLose ? !DrawOneIn(10)
                                          : DrawOneIn(faults::kHonestFaults.Has(fault) ? 2 : 3);
    if (on && allowed.Has(fault)) faults.Add(fault);
  }
  return faults.empty() ? allowed : faults;
}

Schedule DrawSchedule() {
  Schedule schedule;
  const bool priorities = DrawOneIn(2);
  schedule.strategy = priorities ? Schedule::Strategy::kPriority : Schedule::Strategy::kUniform;
  schedule.seed = DrawSeed();
  schedule.mean_steps_per_switch = priorities ? DrawScaled(20, 4000) : DrawScaled(1, 300);
  schedule.mean_steps_per_stall = DrawOneIn(2) ? DrawScaled(50, 5000) : 0;
  schedule.mark_stall_odds = DrawFrom<uint32_t>({0, 1, 2, 6});
  schedule.wake_stall_odds = DrawFrom<uint32_t>({0, 0, 1, 4});
  schedule.max_stall_steps = DrawFrom<uint32_t>({200, 2000, 20'000});
  schedule.slow_place_odds = DrawFrom<uint32_t>({0, 0, 4, 12});
  return schedule;
}

Life DrawLife(FaultSet faults, uint32_t states) {
  Life life{.schedule = DrawSchedule(), .injections = DrawInjections(faults), .seed = DrawSeed()};
  life.states_per_point = DrawFrom<uint32_t>({2, 3, 4, 8, 24});
  life.states_per_point = std::min(life.states_per_point, states / 2);
  life.crash_points = states / life.states_per_point;
  return life;
}

}  // namespace

Run GenerateRun(const Target& target, uint64_t seed, const FaultLimits& limits) {
  Run run{.seed = seed, .profile = limits.profile, .omitted_sync = limits.omitted_sync};
  if (limits.draws_profile)
    run.profile = faults::FindProfile(faults::Random(~seed).Pick(kCommonProfiles));
  run.faults = DrawWithSeed(faults::Mix(seed, 0), [&] { return DrawFaults(limits.faults); });
  Workload workload = target.Generate(faults::Mix(seed, 1), run.faults);
  run.knobs = std::move(workload.knobs);
  const uint32_t states = faults::Random(seed).Pick(kStatesPerLife);
  for (Clients& clients : workload.lives) {
    Life life = DrawWithSeed(faults::Mix(seed, 2 + run.lives.size()),
                             [&] { return DrawLife(run.faults, states); });
    life.clients = std::move(clients);
    if (!run.profile->interrupted_calls)
      std::erase_if(life.injections, [](const faults::Injection& one) {
        return one.error == faults::InjectedError::kInterrupted;
      });
    run.lives.push_back(std::move(life));
  }
  target.Refine(run, limits.faults);
  return run;
}

}  // namespace unplug::fuzz
