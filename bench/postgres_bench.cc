// What a crash state of PostgreSQL costs, beside bare recovery with the same checks, and beside a
// loop that kills and restarts the server. Everything runs on one core.
#include <benchmark/benchmark.h>

#include "bench/one_core.h"
#include "faults/explorer.h"
#include "fuzz/core/generate.h"
#include "fuzz/targets/engine/workload.h"
#include "fuzz/targets/postgres/life_recorder.h"
#include "fuzz/targets/postgres/saved_state.h"
#include "fuzz/targets/postgres/table.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr uint64_t kRuns = 8;
constexpr int kRestarts = 30;

struct Totals {
  double states = 0;
  Seconds ours{};
  Seconds bare{};
};

// The bare process finds its files in place, in memory, and nobody reads what it prints.
Seconds RecoverBare(Stage& stage, faults::Image state, const Job& job) {
  state.Edit(faults::kRootInode).entries.erase(kLockFile);
  stage.Start(Layout::kCopyInMemory, state, job);
  const Outcome outcome = stage.Finish({});
  if (!outcome.succeeded()) throw std::runtime_error("recovery " + Describe(outcome, job.timeout));
  return outcome.time;
}

// Ours is all the rest: choosing a state, building it, laying it out, and the row model.
void MeasureRun(const PostgresTarget& target, uint64_t seed, Totals& totals) {
  const Ground& ground = target.ground();
  const Run run = GenerateRun(target, seed, {{faults::Fault::kLose}, faults::FindProfile("xfs")});
  const Monitor monitor;
  Site site(ground.installation, ground.scratch.path(), monitor);
  RowMaker rows;
  faults::FiberPool fibers;
  Tally tally;
  const LifeRecorder::Supplies supplies{ground, run.knobs, site, rows, fibers, tally};
  const Course course =
      LifeRecorder(supplies, run.lives[0], faults::DiskState(*run.profile, ground.fresh), {})
          .RecordTrunk();
  const uint64_t tables = run.knobs.at(kTablesKnob);

  std::vector<faults::Image> states;
  const Stopwatch watch;
  {
    Examiner examiner(ground.installation, ground.of_user, ground.scratch.path(), monitor);
    faults::Random random(seed);
    faults::Explore(
        course.recording.journal, {faults::kHonestFaults, 6, 4}, random,
        [&](const faults::CrashState& state, const faults::DiskState&) {
          const Expectation expectation{
              course.minutes.ledger.Before(state.point(), Table::UnloggedNames(run.knobs))};
          if (examiner
                  .Judge(states.emplace_back(state.disk.Cached()), tables, expectation, rows.sent())
                  .failure)
            throw std::runtime_error("a crash state fails");
          return true;
        });
  }
  totals.ours += watch.elapsed();

  const faults::Workplace workplace{site.data, ground.installation.user};
  Stage stage(site.folder.path(), workplace, Isolation::kMounts);
  for (const faults::Image& state : states)
    totals.bare += RecoverBare(stage, state, RecoveryJob(ground.installation, {}, tables, false));
  totals.states += static_cast<double>(states.size());
}

// As recovery is usually tested. It never loses an unsynced write, and checks only a count.
Seconds KillAndRestart(const Ground& ground) {
  const Monitor monitor;
  const Site site(ground.installation, ground.scratch.path(), monitor);
  faults::Mirror(faults::ResetDirectory(site.data).get()).Show(ground.fresh);
  Job job{faults::Command::Shell(R"sh(
    set -e
    sql() { "$BIN/psql" -Xq -h "$PWD" -U postgres -c "$1" >/dev/null; }
    for count in $(seq "$RESTARTS"); do
      "$BIN/postgres" -D . -k "$PWD" -c listen_addresses= &
      until sql 'CREATE TABLE IF NOT EXISTS t (a int); SELECT count(*) FROM t'; do sleep 0.01; done
      sql 'INSERT INTO t SELECT generate_series(1, 100)'
      kill -QUIT $!
      wait
    done)sh"),
          Seconds(600)};
  job.command.environment = {{"BIN", ground.installation.bin},
                             {"RESTARTS", std::to_string(kRestarts)}};
  const Outcome outcome =
      RunInPlace(job, site.folder.path(), {site.data, ground.installation.user}, monitor);
  if (!outcome.succeeded()) throw std::runtime_error("the loop " + Describe(outcome, job.timeout));
  return outcome.time / kRestarts;
}

void PostgresState(benchmark::State& state) {
  const PostgresTarget target({}, Branching::kFromStart, {});
  for ([[maybe_unused]] const auto iteration : state) {
    Totals totals;
    for (uint64_t seed = 1; seed <= kRuns; ++seed) MeasureRun(target, seed, totals);
    state.counters["bare_ms"] = totals.bare.count() * 1000 / totals.states;
    state.counters["state_ms"] = totals.ours.count() * 1000 / totals.states;
    state.counters["states_a_second"] = totals.states / totals.ours.count();
    state.counters["times_bare"] = totals.ours / totals.bare;
    state.counters["kill_and_restart_ms"] = KillAndRestart(target.ground()).count() * 1000;
  }
}
BENCHMARK(PostgresState)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

}  // namespace
}  // namespace unplug::fuzz::postgres

int main(int argc, char** argv) {
  unplug::bench::KeepToOneCore();
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
