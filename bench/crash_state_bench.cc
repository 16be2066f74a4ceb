// Crash states a second on one core, and peak memory, each as a ratio against a baseline that is
// measured in the same run.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <chrono>

#include "engine/storage/checksum.h"
#include "fuzz/core/campaign.h"
#include "fuzz/core/runner.h"
#include "fuzz/targets/engine/engine_target.h"

namespace unplug {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The least that any judge must do with 32 pages and 64 KiB of WAL: copy and checksum them, and
// apply the records.
double BaselineStatesPerSecond() {
  constexpr size_t kPages = 32;
  constexpr size_t kRecordBytes = 128;
  constexpr int kStates = 20'000;
  const format::ByteBuffer pages(kPages * format::kPageBytes, 1);
  const format::ByteBuffer wal(size_t{64} * 1024, 2);
  format::ByteBuffer page_copy;
  format::ByteBuffer wal_copy;
  const Clock::time_point start = Clock::now();
  for (int state = 0; state < kStates; ++state) {
    page_copy = pages;
    wal_copy = wal;
    for (size_t at = 0; at < wal.size(); at += kRecordBytes) {
      const format::Bytes record = format::Bytes(wal_copy).subspan(at, kRecordBytes);
      format::CopyInto(page_copy,
                       engine::Crc32c(record) % kPages * format::kPageBytes + at / kPages, record);
    }
    benchmark::DoNotOptimize(engine::Crc32c(page_copy));
  }
  return kStates / SecondsSince(start);
}

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

// The runs of `unplug fuzz --seed 1`, with the time to generate and perform their workloads.
void CrashStates(benchmark::State& state) {
  const double baseline = BaselineStatesPerSecond();
  const fuzz::EngineTarget target({});
  faults::FiberPool fibers;
  uint64_t runs = 0;
  uint64_t states = 0;
  double early_peak = 0;
  const Clock::time_point start = Clock::now();
  for ([[maybe_unused]] const auto iteration : state) {
    const fuzz::RunResult result =
        fuzz::Perform(target, fuzz::GenerateRun(target, fuzz::SeedOfRun(1, runs), {}), fibers);
    if (result.finding) state.SkipWithError(result.finding->failure.message.c_str());
    states += result.tally.crash_states;
    if (++runs == static_cast<uint64_t>(state.max_iterations) / 10) early_peak = PeakMegabytes();
  }
  const double rate = static_cast<double>(states) / SecondsSince(start);
  state.counters["states_per_second"] = rate;
  state.counters["baseline_per_second"] = baseline;
  state.counters["times_slower_than_baseline"] = baseline / rate;
  state.counters["peak_mb"] = PeakMegabytes();
  state.counters["peak_over_first_tenth"] = PeakMegabytes() / early_peak;
}

// The same runs on one worker and on two, in turns, so that a change in the machine's speed meets
// both.
void TwoWorkers(benchmark::State& state) {
  const fuzz::EngineTarget target({});
  std::array<double, 2> seconds{};
  for ([[maybe_unused]] const auto iteration : state) {
    for (const size_t jobs : {1, 2})
      seconds.at(jobs - 1) +=
          fuzz::RunCampaign(target, {.seed = 1, .runs = 500, .jobs = jobs}).seconds;
  }
  state.counters["times_one_worker"] = seconds[0] / seconds[1];
}

BENCHMARK(TwoWorkers)->Iterations(3)->Unit(benchmark::kMillisecond);
BENCHMARK(CrashStates)->Iterations(2000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug

BENCHMARK_MAIN();
