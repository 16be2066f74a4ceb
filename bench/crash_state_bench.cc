// What a crash state of the engine costs on one core, for a fixed workload and for one ten times as
// large, beside a loop that only copies, checksums and replays the same bytes.
#include <benchmark/benchmark.h>

#include "bench/stopwatch.h"
#include "engine/storage/checksum.h"
#include "faults/explorer.h"
#include "fuzz/core/runner.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/targets/engine/workload.h"
#include "oracle/replay.h"

namespace unplug::fuzz {
namespace {

using bench::SecondsFor;

constexpr uint32_t kPages = 32;
constexpr uint32_t kWalBytes = 64 * 1024;

struct Size {
  double pages = 0;
  double wal_bytes = 0;
};

double BaselineSeconds(Size size) {
  constexpr size_t kRecordBytes = 128;
  constexpr int kStates = 200;
  const auto page_count = static_cast<size_t>(size.pages);
  const format::ByteBuffer pages(page_count * format::kPageBytes, 1);
  const format::ByteBuffer wal(static_cast<size_t>(size.wal_bytes) / kRecordBytes * kRecordBytes, 2);
  format::ByteBuffer page_copy = pages;
  format::ByteBuffer wal_copy = wal;
  const auto recover = [&] {
    page_copy = pages;
    wal_copy = wal;
    for (size_t at = 0; at < wal.size(); at += kRecordBytes) {
      const format::Bytes record = format::Bytes(wal_copy).subspan(at, kRecordBytes);
      format::CopyInto(page_copy,
                       engine::Crc32c(record) % page_count * format::kPageBytes + at % 4096, record);
    }
    benchmark::DoNotOptimize(engine::Crc32c(page_copy));
  };
  return SecondsFor([&] {
           for (int state = 0; state < kStates; ++state) recover();
         }) /
         kStates;
}

// Fills a table, takes a checkpoint, and then commits inserts and updates. The pool is smaller than
// the table, so pages are written and can be torn.
Run FixedRun(uint32_t scale, uint32_t width) {
  std::vector<Operation> operations;
  const auto add = [&](OperationKind kind, uint32_t rows) {
    operations.push_back(
        {format::Raw(kind), {0, rows, width, static_cast<uint32_t>(operations.size())}});
  };
  const uint32_t rows_in_a_page = format::kPageBytes / (width / 2 + 48);
  for (uint32_t page = 0; page < (kPages - 4) * scale; ++page)
    add(OperationKind::kInsert, rows_in_a_page);
  add(OperationKind::kCheckpoint, 0);
  for (uint32_t turn = 0; turn < 8 * scale; ++turn) {
    add(OperationKind::kUpdate, 2);
    add(OperationKind::kInsert, rows_in_a_page / 4 + 1);
  }
  return {.faults = faults::kHonestFaults,
          .knobs = {{"buffers", 24 * scale},
                    {"segment-blocks", 64},
                    {"wal-segment-bytes", 64 * 1024},
                    {"free-space-leaves", 64},
                    {"visibility-bits", format::kMaxVisibilityBits},
                    {"commit-log-bits", format::kMaxCommitLogBits},
                    {"wal-buffer-bytes", 64 * 1024},
                    {"checkpoint-bytes", UINT32_MAX},
                    {"page-images", 1},
                    {"copy-batch-rows", 100},
                    {"flush-delay-us", 1000},
                    {kTablesKnob, 1},
                    {kAsyncCommitOddsKnob, 0}},
          // With this seed the life just stops, with no last checkpoint.
          .lives = {{.clients = {operations}, .schedule = {.seed = 2, .step_budget = 1U << 30}}}};
}

Size SizeOf(const faults::DiskState& state) {
  const faults::Image image = state.Cached();
  const format::Control control = *oracle::ReadControl(image.FindFile(format::kControlFile));
  const oracle::Replay replay(image, control);
  return {static_cast<double>(Raw(replay.files().Size(format::kCatalogNumber + 1, {}))),
          static_cast<double>(replay.wal_end() - control.redo)};
}

// A life that has been lived, and its crash states that have enough pages and WAL.
class FixedWorkload {
 public:
  FixedWorkload(uint32_t scale, uint32_t width)
      : run_(FixedRun(scale, width)),
        trial_(target_.Start(run_, fibers_, narrator_)),
        machine_(fibers_, faults::DiskState(*run_.profile), run_.lives[0].schedule) {
    Require(machine_.scheduler.Run([&] { trial_->Live(machine_, run_.lives[0]); }));
    const faults::Journal& journal = machine_.disk.journal();
    options_.first_point = journal.next_sequence();
    for (; options_.first_point > 0; --options_.first_point) {
      faults::DiskState disk = journal.start();
      journal.Advance(disk, options_.first_point - 1);
      const Size size = SizeOf(faults::DiskState(*run_.profile, disk.durable()));
      if (size.pages < kPages * scale * 0.9 || size.wal_bytes < kWalBytes * scale) break;
    }
    Visit([&](const faults::CrashState& state, const faults::DiskState&) {
      const Size size = SizeOf(state.disk);
      total_ = {total_.pages + size.pages, total_.wal_bytes + size.wal_bytes};
      ++states_;
    });
  }

  Size mean_size() const { return {total_.pages / states_, total_.wal_bytes / states_}; }
  double states() const { return states_; }

  // For each state: choosing, building and hashing it.
  double SecondsToBuild() {
    return SecondsFor([&] { Visit([](const auto&, const auto&) {}); }) / states_;
  }

  // That, and recovery with the checks of a campaign, the slow ones as often as there.
  double SecondsInAll() {
    const auto judge = [&](const faults::CrashState& state, const faults::DiskState& before) {
      faults::Machine machine(fibers_, state.disk);
      const Crash crash = DrawCrash(state, before, random_);
      Require(machine.scheduler.Run([&] { trial_->Judge(machine, crash); }));
    };
    return SecondsFor([&] { Visit(judge); }) / states_;
  }

 private:
  static void Require(const std::optional<faults::Failure>& failure) {
    if (failure) throw std::runtime_error(failure->message);
  }

  template <typename Visitor>
  void Visit(const Visitor& visit) {
    faults::Random random(1);
    faults::Explore(machine_.disk.journal(), options_, random,
                    [&](const faults::CrashState& state, const faults::DiskState& before) {
                      visit(state, before);
                      return true;
                    });
  }

  const EngineTarget target_{{}};
  faults::FiberPool fibers_;
  const Narrator narrator_;
  const Run run_;
  const std::unique_ptr<Trial> trial_;
  faults::Machine machine_;
  faults::ExploreOptions options_{faults::kHonestFaults, 12, 24};
  faults::Random random_{1};
  Size total_;
  double states_ = 0;
};

// The argument is the most bytes of text in a row. All are measured in turns, so that a change in
// the machine's speed meets them alike.
void CrashStates(benchmark::State& state) {
  const auto width = static_cast<uint32_t>(state.range(0));
  FixedWorkload small(1, width);
  FixedWorkload large(10, width);
  struct Times {
    double baseline = 0;
    double build = 0;
    double all = 0;
  };
  std::array<Times, 2> times;
  for ([[maybe_unused]] const auto iteration : state) {
    for (int turn = 0; turn < 11; ++turn) {
      FixedWorkload& workload = turn == 0 ? large : small;
      Times& sum = times.at(turn == 0 ? 1 : 0);
      const double weight = (turn == 0 ? 1 : 0.1) / static_cast<double>(state.max_iterations);
      sum.baseline += BaselineSeconds(workload.mean_size()) * weight;
      sum.build += workload.SecondsToBuild() * weight;
      sum.all += workload.SecondsInAll() * weight;
    }
  }
  const auto [one, ten] = times;
  state.counters = {{"states", small.states()},
                    {"pages", small.mean_size().pages},
                    {"wal_kib", small.mean_size().wal_bytes / 1024},
                    {"states_per_second", 1 / one.all},
                    {"baseline_per_second", 1 / one.baseline},
                    {"times_baseline", one.all / one.baseline},
                    {"x10_pages", large.mean_size().pages / small.mean_size().pages},
                    {"x10_wal", large.mean_size().wal_bytes / small.mean_size().wal_bytes},
                    {"x10_build", ten.build / one.build},
                    {"x10_judge", (ten.all - ten.build) / (one.all - one.build)}};
}
BENCHMARK(CrashStates)->Arg(1500)->Arg(400)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug::fuzz

BENCHMARK_MAIN();
