// The runs of `unplug fuzz --seed 1`, with the time to generate and perform their workloads.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include "bench/stopwatch.h"
#include "fuzz/search/campaign.h"
#include "fuzz/search/runner.h"
#include "fuzz/targets/engine/engine_target.h"

namespace unplug::fuzz {
namespace {

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void OneCore(benchmark::State& state) {
  KeepFreedMemory();
  const EngineTarget target({});
  RunContext context;
  uint64_t runs = 0;
  uint64_t states = 0;
  double early_peak = 0;
  const double seconds = bench::SecondsFor([&] {
    for ([[maybe_unused]] const auto iteration : state) {
      const RunResult result =
          Perform(target, GenerateRun(target, SeedOfRun(1, runs), {}), context);
      if (result.finding()) throw std::runtime_error(result.finding()->failure.message);
      states += result.tally.crash_states;
      if (++runs == static_cast<uint64_t>(state.max_iterations) / 10) early_peak = PeakMegabytes();
    }
  });
  state.counters = {{"states_per_second", static_cast<double>(states) / seconds},
                    {"peak_mb", PeakMegabytes()},
                    {"peak_over_first_tenth", PeakMegabytes() / early_peak}};
}

// In turns, so that a change in the machine's speed meets both alike.
void TwoWorkers(benchmark::State& state) {
  const EngineTarget target({});
  std::array<double, 2> seconds{};
  for ([[maybe_unused]] const auto iteration : state) {
    for (const size_t jobs : {1, 2})
      seconds.at(jobs - 1) += RunCampaign(target, {.seed = 1, .runs = 300, .jobs = jobs}).seconds;
  }
  state.counters["times_one_worker"] = seconds[0] / seconds[1];
}

BENCHMARK(TwoWorkers)->Iterations(2)->Unit(benchmark::kMillisecond);
BENCHMARK(OneCore)->Iterations(2000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug::fuzz

BENCHMARK_MAIN();
