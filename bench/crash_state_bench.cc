// What a crash state of the engine costs on one core, for a fixed workload and for one ten times as
// large, beside a loop that only copies, checksums and replays the same bytes.
#include <benchmark/benchmark.h>

#include "bench/stopwatch.h"
#include "engine/storage/checksum.h"
#include "faults/model/explorer.h"
#include "fuzz/search/runner.h"
#include "fuzz/targets/engine/engine_target.h"
#include "fuzz/workload/workload.h"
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
  const format::ByteBuffer wal(static_cast<size_t>(size.wal_bytes) / kRecordBytes * kRecordBytes,
                               2);
  format::ByteBuffer page_copy = pages;
  format::ByteBuffer wal_copy = wal;
  const auto recover = [&] {
    page_copy = pages;
    wal_copy = wal;
    for (size_t at = 0; at < wal.size(); at += kRecordBytes) {
      const format::Bytes record = format::Bytes(wal_copy).subspan(at, kRecordBytes);
      format::CopyInto(
          page_copy, engine::Crc32c(record) % page_count * format::kPageBytes + at % 4096, record);
    }
    benchmark::DoNotOptimize(engine::Crc32c(page_copy));
  };
  return SecondsFor([&] {
           for (int state = 0; state < kStates; ++state) recover();
         }) /
         kStates;
}

// How many times the data, and the operations after the checkpoint.
struct Scale {
  uint32_t data;
  uint32_t work;
};

// Fills a table, takes a checkpoint, and then commits updates and inserts. The pool is smaller than
// the table, so pages are written and can be torn.
Run FixedRun(Scale scale, uint32_t width) {
  std::vector<Operation> operations;
  const auto add = [&](uint32_t times, OperationKind kind, uint32_t rows) {
    for (; times > 0; --times) {
      operations.push_back(
          {format::Raw(kind), {0, rows, width, static_cast<uint32_t>(operations.size())}});
    }
  };
  add(kPages * scale.data, OperationKind::kInsert, format::kPageBytes / (width / 2 + 32));
  add(1, OperationKind::kScan, 0);
  add(1, OperationKind::kCheckpoint, 0);
  add(11 * scale.work, OperationKind::kUpdate, 2);
  add(12 * scale.work, OperationKind::kInsert, 1);
  return {.faults = faults::kHonestFaults,
          .knobs = {{"buffers", 24 * scale.data},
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
  oracle::PageMemo memo;
  const oracle::Replay replay(image, control, memo);
  return {static_cast<double>(Raw(replay.files().Size(format::kCatalogNumber + 1, {}))),
          static_cast<double>(replay.wal_end() - control.redo)};
}

// A life that has been lived, and the crash states of its last commits.
class FixedWorkload {
 public:
  FixedWorkload(Scale scale, uint32_t width)
      : run_(FixedRun(scale, width)),
        trial_(target_.Start(run_, context_)),
        life_(trial_->Record({faults::DiskState(*run_.profile)}, run_.lives[0])) {
    Require(life_->failure);
    const faults::Journal& journal = *life_->journal;
    faults::DiskState disk = journal.start();
    journal.Advance(disk, journal.next_sequence() - kLastEntries);
    // What is durable by now is hashed once, however many states follow.
    disk.durable().Hash();
    tail_ = std::make_shared<faults::Journal>(disk);
    for (const faults::EntryPtr& entry : std::span(journal.entries()).last(kLastEntries))
      tail_->Append(faults::Entry(*entry));
  }

  // Returns the number of states.
  template <typename Visitor>
  double Visit(const Visitor& visit) {
    double states = 0;
    faults::Explorer(tail_, {faults::kHonestFaults, 1})
        .VisitSample({6, 24}, {[&](const faults::CrashState& state, const faults::CrashWalk&) {
                       visit(state);
                       ++states;
                       return true;
                     }});
    return states;
  }

  void Judge(const faults::CrashState& state, bool thorough) {
    Require(
        life_->judge->Check({state.disk, state.point(), state.point(), false, thorough}).failure);
  }

 private:
  static constexpr size_t kLastEntries = 30;

  static void Require(const std::optional<faults::Failure>& failure) {
    if (failure) throw std::runtime_error(failure->message);
  }

  const EngineTarget target_{{}};
  faults::FiberPool fibers_;
  std::any kept_;
  const TrialContext context_{fibers_, kept_};
  const Run run_;
  const std::unique_ptr<Trial> trial_;
  const RecordingPtr life_;
  std::shared_ptr<faults::Journal> tail_;
};

// Seconds for one state. Each is the least so far, which the machine has disturbed least.
class Cost {
 public:
  Cost(Scale scale, uint32_t width) : scale_(scale), width_(width) {
    states = FixedWorkload(scale, width).Visit([&](const faults::CrashState& state) {
      const Size one = SizeOf(state.disk);
      if (one.pages < kPages || one.wal_bytes < kWalBytes)
        throw std::runtime_error("a state has too few pages, or too little WAL");
      size = {size.pages + one.pages, size.wal_bytes + one.wal_bytes};
    });
    size = {size.pages / states, size.wal_bytes / states};
  }

  // Each pass has a new life, so that nothing is remembered from the last.
  void Measure(bool thorough) {
    baseline = std::min(baseline, BaselineSeconds(size));
    FixedWorkload workload(scale_, width_);
    double in_judge = 0;
    const double in_all = SecondsFor([&] {
      workload.Visit([&](const faults::CrashState& state) {
        in_judge += SecondsFor([&] { workload.Judge(state, thorough); });
      });
    });
    building = std::min(building, (in_all - in_judge) / states);
    double& least = thorough ? judging_thoroughly : judging;
    least = std::min(least, in_judge / states);
  }

  double states = 0;
  Size size;  // the mean
  double baseline = 1;
  double building = 1;  // with choosing and hashing it
  double judging = 1;   // with recovery
  double judging_thoroughly = 1;

 private:
  Scale scale_;
  uint32_t width_;
};

// The argument is the most bytes of text in a row.
void CrashStates(benchmark::State& state) {
  KeepFreedMemory();
  Cost cost({1, 1}, static_cast<uint32_t>(state.range(0)));
  for ([[maybe_unused]] const auto iteration : state) {
    cost.Measure(/*thorough=*/false);
    cost.Measure(/*thorough=*/true);
  }
  state.counters = {
      {"states", cost.states},
      {"pages", cost.size.pages},
      {"wal_kib", cost.size.wal_bytes / 1024},
      {"per_second", 1 / (cost.building + cost.judging)},
      {"baseline_per_second", 1 / cost.baseline},
      {"times_baseline", (cost.building + cost.judging) / cost.baseline},
      {"thorough_times_baseline", (cost.building + cost.judging_thoroughly) / cost.baseline}};
}
BENCHMARK(CrashStates)->Arg(1500)->Arg(400)->Iterations(20)->Unit(benchmark::kMillisecond);

// The argument multiplies the operations. The two are measured in turns.
void TenTimesTheData(benchmark::State& state) {
  KeepFreedMemory();
  Cost one({1, 1}, 1500);
  Cost ten({10, static_cast<uint32_t>(state.range(0))}, 1500);
  for ([[maybe_unused]] const auto iteration : state) {
    one.Measure(/*thorough=*/false);
    ten.Measure(/*thorough=*/false);
  }
  state.counters = {{"times_pages", ten.size.pages / one.size.pages},
                    {"times_wal", ten.size.wal_bytes / one.size.wal_bytes},
                    {"times_building", ten.building / one.building},
                    {"times_judging", ten.judging / one.judging},
                    {"times_baseline", ten.baseline / one.baseline}};
}
BENCHMARK(TenTimesTheData)->Arg(1)->Arg(10)->Iterations(10)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace unplug::fuzz

BENCHMARK_MAIN();
