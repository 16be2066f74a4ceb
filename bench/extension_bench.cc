// Bulk extension beside extension by one block at a time: clients COPY 100-byte rows into one
// unlogged table, with real threads, on the disk that holds the temporary directory.
#include <benchmark/benchmark.h>

#include <thread>

#include "bench/stopwatch.h"
#include "engine/env/posix_env.h"
#include "engine/session/session.h"
#include "faults/system/scratch_directory.h"

namespace unplug::engine {
namespace {

constexpr size_t kRows = 1'600'000;
constexpr size_t kRowBytes = 100;

struct Load {
  double seconds = 0;
  double seconds_locked = 0;
};

Load Measure(std::string_view data, size_t clients, uint32_t extension_blocks) {
  const faults::ScratchDirectory dir;
  const std::unique_ptr<Env> env = OpenPosixEnv(dir.path() + "/db");
  Database database(*env, {.extension_blocks = extension_blocks});
  Session owner(database);
  const TablePtr table =
      owner.CreateTable({"t", {{"a", ColumnType::kText}}, Persistence::kUnlogged});
  owner.Commit();

  // The lock is sampled, since the engine reads no clock.
  double samples = 0;
  double samples_locked = 0;
  std::jthread sampler([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++samples) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      if (table->relation->main().extension_latch().IsHeld(LatchMode::kExclusive)) ++samples_locked;
    }
  });
  const double seconds = bench::SecondsFor([&] {
    std::vector<std::jthread> threads(clients);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Session session(database);
        MemoryInput input(data.substr(0, kRows / clients * kRowBytes));
        session.CopyFrom(session.OpenTable("t"), {}, input);
        session.Commit();
      });
    }
  });
  sampler = {};
  return {seconds, seconds * samples_locked / samples};
}

// The argument is the number of clients. The two are measured in turns.
void BulkExtension(benchmark::State& state) {
  std::string data;
  for (size_t row = 0; row < kRows; ++row) data += fmt::format("{:0{}}\n", row, kRowBytes - 1);
  std::array<Load, 2> sums;
  for ([[maybe_unused]] const auto iteration : state) {
    for (const size_t bulk : {0, 1}) {
      const Load load = Measure(data, state.range(0), bulk == 1 ? kMaxExtensionBlocks : 1);
      sums.at(bulk).seconds += load.seconds;
      sums.at(bulk).seconds_locked += load.seconds_locked;
    }
  }
  const double to_ms = 1000.0 / static_cast<double>(state.iterations());
  const auto [single, bulk] = sums;
  state.counters = {{"times_as_fast", single.seconds / bulk.seconds},
                    {"bulk_ms", bulk.seconds * to_ms},
                    {"bulk_locked_ms", bulk.seconds_locked * to_ms},
                    {"single_ms", single.seconds * to_ms},
                    {"single_locked_ms", single.seconds_locked * to_ms}};
}
BENCHMARK(BulkExtension)->Arg(1)->Arg(16)->Iterations(5)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug::engine

BENCHMARK_MAIN();
