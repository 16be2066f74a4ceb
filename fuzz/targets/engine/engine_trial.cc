#include "fuzz/targets/engine/engine_trial.h"

#include <algorithm>

#include "fuzz/targets/engine/narration.h"
#include "fuzz/workload/tables.h"
#include "fuzz/workload/workload.h"
#include "oracle/data_files.h"

namespace unplug::fuzz {
namespace {

using oracle::Violation;

// Enough for a file of a few megabytes to be loaded whole, and then in parts.
constexpr uint64_t kUserBytesPerRun = uint64_t{5} << 20;

// Of virtual time, which passes at once when no task has work left.
constexpr uint64_t kHourUs = uint64_t{3600} * 1'000'000;
constexpr uint64_t kLurkersLeadUs = 50;

}  // namespace

EngineTrial::EngineTrial(const Run& run, const TrialContext& context, engine::Bug bug,
                         const UserFile* user_file)
    : SimulatedTrial(run, context),
      fibers_(context.fibers),
      trace_(context.trace),
      bug_(bug),
      options_(DatabaseOptionsFor(run.knobs)),
      quiet_options_(options_),
      run_state_{RowMaker(KnobOf(run.knobs, kEdgeOddsKnob)),
                 user_file,
                 kUserBytesPerRun,
                 run.knobs.at(kTablesKnob),
                 run.knobs.at(kAsyncCommitOddsKnob),
                 KnobOf(run.knobs, kTableKindsKnob),
                 KnobOf(run.knobs, kIndexOddsKnob),
                 KnobOf(run.knobs, kMeetingKnob)},
      first_tables_seed_(static_cast<uint32_t>(KnobOf(run.knobs, kFirstTablesKnob))),
      inherited_{std::make_shared<const oracle::CommitHistory>(run_state_.rows.sent())} {
  quiet_options_.background_work = false;
  run_state_.rows.Send(RowAfterRecovery());
  run_state_.rows.Send(WideRowAfterRecovery());
  if (KnobOf(run.knobs, kStandbyKnob) != 0) standby_.emplace(run, context, options_);
}

bool EngineTrial::WasShutDown(const faults::Image& disk) {
  const std::optional<format::Control> control =
      oracle::ReadControl(disk.FindFile(format::kControlFile));
  return control && control->shut_down != 0;
}

EngineTrial::Contract EngineTrial::ContractAt(faults::Sequence point) const {
  return history_ && point > recovered_at_ ? Contract{history_, point} : inherited_;
}

SimEnv::Options EngineTrial::EnvOptions(uint64_t seed, const faults::Scheduler& clock,
                                        SimEnv::Options options) {
  options.seed = seed;
  options.bug = bug_;
  options.probes = &probes_;
  TraceInside(trace_, clock, options);
  return options;
}

void EngineTrial::Live(faults::Machine& machine, const Life& life) {
  faults::Scheduler& scheduler = machine.scheduler;
  faults::Disk& disk = machine.disk;
  inherited_ = ContractAt(disk.journal().next_sequence());
  history_.reset();
  run_state_.spans.clear();

  if (standby_) standby_->Rewind(disk.journal().next_sequence());
  const ProbeCounts probes_before = probes_;
  const bool was_shut_down = WasShutDown(disk.cache());

  std::optional<oracle::Model> model;
  const auto observer = [&](const format::Event& event, engine::Where) {
    if (model) model->OnEvent(scheduler.current(), event);
  };
  WatchedEnv watched(scheduler, disk, options_,
                     EnvOptions(life.seed, scheduler, {.observer = observer}));
  Watch(scheduler, [&] {
    try {
      engine::Database database(watched.env(), options_);
      oracle::Contents contents = [&] {
        engine::Session session(database);
        return ScanAll(session);
      }();
      const oracle::Contents unlogged = TakeUnloggedRows(contents);
      inherited_.history->Check(inherited_.point, contents);
      inherited_.history->CheckUnlogged(was_shut_down, unlogged);
      history_ = std::make_shared<oracle::CommitHistory>(
          inherited_.history->Continue(std::move(contents)));
      recovered_at_ = disk.Promise("what recovery has shown will stay");
      RunClients({machine, database, model.emplace(*history_, disk, unlogged), watched, run_state_,
                  trace_},
                 life);
    } catch (const engine::Error& error) {
      Say(trace_, scheduler, fmt::format("error: {}", error.what()));
      CheckExpected(error, disk);
    }
    watched.CheckEnd();
  });
  NoteProbesSince(probes_before, disk.journal().start().next_sequence() == 0 ? Stage::kFirstLife
                                                                             : Stage::kLaterLife);
  last_flush_.AddLife(disk.journal(), disk.cache());
}

void EngineTrial::RunClients(const LifeContext& context, const Life& life) {
  faults::Scheduler& scheduler = context.machine.scheduler;
  engine::Env& env = context.database.env();
  if (history_->start().empty()) {
    std::vector<Operation> creations;
    creations.reserve(run_state_.tables);
    for (uint32_t table = 0; table < run_state_.tables; ++table) {
      creations.push_back(
          {format::Raw(OperationKind::kCreate), {table, 0, 0, first_tables_seed_ * (table + 1)}});
    }
    Client(context).Perform(creations);
  }
  for (const std::vector<Operation>& operations : life.clients) {
    if (!Lurks(operations)) ++context.busy_clients;
    for (const Operation& operation : operations)
      ++context.awaited[operation.arguments[kVariantArgument]];
  }
  bool done = false;
  std::unique_ptr<engine::Task> standby;
  if (standby_) {
    standby = env.Spawn("standby", [&] {
      const auto env_options = [&](uint64_t seed) { return EnvOptions(seed, scheduler); };
      Watch(scheduler, [&] { standby_->RunBeside({context, *history_, done}, life, env_options); });
    });
  }
  std::vector<std::unique_ptr<engine::Task>> tasks;
  tasks.reserve(life.clients.size());
  for (const std::vector<Operation>& operations : life.clients) {
    tasks.push_back(env.Spawn(fmt::format("client {}", tasks.size() + 1), [&] {
      Watch(scheduler, [&] { Client(context).Perform(operations); });
      if (!Lurks(operations)) --context.busy_clients;
    }));
    // It must be in wait before the others begin.
    if (Lurks(operations)) scheduler.Wait(this, kLurkersLeadUs);
  }
  tasks.clear();
  done = true;
  standby.reset();
  EndLife(context, life);
}

// Now and then it idles, vacuums or shuts down. Otherwise the engine just stops.
void EngineTrial::EndLife(const LifeContext& context, const Life& life) {
  faults::Scheduler& scheduler = context.machine.scheduler;
  faults::Random random(life.schedule.seed);
  if (random.OneIn(4)) {
    Say(trace_, scheduler, "leave the engine alone for an hour");
    scheduler.Wait(this, kHourUs);
    if (!context.database.stopped()) context.model.PromiseAll("after the flush delay");
  }
  if (random.OneIn(4)) {
    Say(trace_, scheduler, "vacuum every page, and checkpoint");
    engine::Session session(context.database);
    context.database.StopBackgroundWork();
    VacuumAndCheck(session, context.machine.disk);
  }
  if (random.OneIn(4)) {
    Say(trace_, scheduler, "shut down");
    oracle::Contents current = context.model.Current();
    history_->ShutDownWith(TakeUnloggedRows(current));
    context.database.Close();
    if (!WasShutDown(context.machine.disk.cache()))
      throw Violation("lost-commit", "a clean shutdown is not marked as one");
    context.model.PromiseAll("at a shutdown");
  }
}

void EngineTrial::NoteProbesSince(const ProbeCounts& before, Stage stage) const {
  if (!context().note_feature) return;
  for (size_t probe = 0; probe < probes_.size(); ++probe) {
    const uint64_t hits = probes_.at(probe) - before.at(probe);
    // How deep the state is: once, or up to 7, 63 or more times.
    const uint64_t depth = hits <= 1 ? 0 : std::min<uint64_t>((std::bit_width(hits) + 2) / 3, 3);
    if (hits > 0)
      context().note_feature(faults::Mix(faults::Mix(probe, format::Raw(stage)), depth));
  }
}

std::vector<uint32_t> EngineTrial::OperationsAt(faults::Sequence point) const {
  std::vector<uint32_t> kinds;
  for (const Span& span : run_state_.spans) {
    if (span.begin <= point && point <= span.end) kinds.push_back(span.kind);
  }
  return kinds;
}

void EngineTrial::Finish(RunResult& result) {
  Tally& tally = result.tally;
  for (size_t i = 0; i < probes_.size(); ++i)
    tally.probes[std::string(format::kProbeNames.at(i))] += probes_.at(i);
  tally.probes[kTornPageProbe] += torn_pages_repaired_;
  for (size_t i = 0; i < kOperationNames.size(); ++i) {
    if (run_state_.performed.at(i) > 0)
      tally.operations[std::string(kOperationNames.at(i))] += run_state_.performed.at(i);
  }
}

}  // namespace unplug::fuzz
