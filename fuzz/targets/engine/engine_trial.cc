#include "fuzz/targets/engine/engine_trial.h"

#include <algorithm>

#include "fuzz/targets/engine/narration.h"
#include "fuzz/targets/engine/workload.h"
#include "oracle/durability_watch.h"

namespace unplug::fuzz {
namespace {

using oracle::Violation;

// Enough for a file of a few megabytes to be loaded whole, and then in parts.
constexpr uint64_t kUserBytesPerRun = uint64_t{5} << 20;

// Of virtual time, which passes at once when no task has work left.
constexpr uint64_t kHourUs = uint64_t{3600} * 1'000'000;

// Turns a violation into the end of the simulation. Safe to call from the engine's destructors.
template <typename Checks>
void Watch(faults::Scheduler& scheduler, const Checks& checks, bool in_engine = false) {
  if (scheduler.failed()) return;
  try {
    checks();
  } catch (const Violation& violation) {
    faults::Failure failure = violation.failure();
    if (in_engine) failure.source = scheduler.source();
    scheduler.Fail(std::move(failure));
  }
}

void VacuumAndCheckMaps(engine::Session& session, const faults::Disk& disk) {
  session.VacuumAll({.skip_all_visible = false});
  session.Checkpoint();
  oracle::CheckFreeSpaceMaps(disk.cache());
}

engine::Row RowAfterRecovery() {
  return {engine::Value::Integer(0), engine::Value(), engine::Value::Text("after recovery")};
}

// Commits a new row to each generated table, or to a new one. Returns the contents afterwards.
oracle::Contents DoNewWork(engine::Session& session, oracle::Contents contents) {
  const engine::Row row = RowAfterRecovery();
  engine::RowBatch batch;
  batch.Add(GeneratedSchema(), row);
  if (contents.size() == contents.count(UserFile::kTable))
    session.CreateTable(contents.try_emplace("new").first->first, GeneratedSchema());
  for (auto& [name, rows] : contents) {
    if (name == UserFile::kTable) continue;
    session.Insert(session.OpenTable(name), batch);
    rows.push_back(HashOf(row));
  }
  session.Commit();
  return contents;
}

// The point just before a recovery records its checkpoint. All its pages are written by then, so a
// kill there has the whole WAL replayed over them again.
faults::Sequence EndOfRedo(const faults::Disk& disk) {
  const std::optional<faults::Inode> control = disk.cache().Resolve(format::kControlFile);
  faults::Sequence point = disk.journal().start().next_sequence();
  for (const faults::EntryPtr& entry : disk.journal().entries()) {
    if (entry->kind == faults::Entry::Kind::kPromise) break;
    if (entry->kind == faults::Entry::Kind::kWrite && entry->inode == control)
      point = entry->sequence;
  }
  return point;
}

Verdict VerdictFor(oracle::Damage damage) {
  if (damage == oracle::Damage::kWhole) return Verdict::kWhole;
  return damage == oracle::Damage::kLostSuffix ? Verdict::kLostSuffix : Verdict::kSilentlyWrong;
}

}  // namespace

EngineTrial::EngineTrial(const Run& run, faults::FiberPool& fibers, const Narrator& narrator,
                         engine::Bug bug, const UserFile* user_file)
    : fibers_(fibers),
      narrator_(narrator),
      bug_(bug),
      options_(DatabaseOptionsFor(run.knobs)),
      quiet_options_(options_),
      supplies_{{},
                user_file,
                kUserBytesPerRun,
                run.knobs.at(kTablesKnob),
                run.knobs.at(kAsyncCommitOddsKnob)},
      inherited_{std::make_shared<const oracle::History>(supplies_.rows.sent())} {
  quiet_options_.background_work = false;
  supplies_.rows.Send(RowAfterRecovery());
}

EngineTrial::Contract EngineTrial::ContractAt(faults::Sequence point) const {
  return history_ && point > recovered_at_ ? Contract{history_, point} : inherited_;
}

SimEnv::Options EngineTrial::EnvOptions(uint64_t seed, const faults::Scheduler& teller,
                                        SimEnv::Options options) {
  options.seed = seed;
  options.bug = bug_;
  options.probes = &probes_;
  Narrate(narrator_, teller, options);
  return options;
}

void EngineTrial::Live(faults::Machine& machine, const Life& life) {
  faults::Scheduler& scheduler = machine.scheduler;
  faults::Disk& disk = machine.disk;
  inherited_ = ContractAt(disk.journal().next_sequence());
  history_.reset();
  supplies_.spans.clear();

  oracle::DurabilityWatch durability(disk.journal().start());
  oracle::BufferWatch buffers(disk.cache(), options_.geometry);
  std::optional<oracle::Model> model;
  disk.Listen([&](const faults::EntryPtr& entry, const std::vector<faults::Block>& overwritten) {
    const auto checks = [&] {
      durability.OnEntry(entry, disk.cache());
      buffers.OnEntry(*entry, overwritten);
    };
    Watch(scheduler, checks, /*in_engine=*/true);
  });
  const auto observer = [&](const format::Event& event, engine::Where where) {
    const auto checks = [&] {
      buffers.OnEvent(scheduler.current(), event);
      durability.OnEvent(event);
      if (model) model->OnEvent(scheduler.current(), event);
    };
    scheduler.At(where);
    Watch(scheduler, checks, /*in_engine=*/true);
  };
  SimEnv env(machine, EnvOptions(life.seed, scheduler, {.observer = observer}));

  Watch(scheduler, [&] {
    try {
      engine::Database database(env, options_);
      oracle::Contents contents = [&] {
        engine::Session session(database);
        return ScanAll(session);
      }();
      inherited_.history->Check(inherited_.point, contents);
      history_ =
          std::make_shared<oracle::History>(inherited_.history->Continue(std::move(contents)));
      recovered_at_ = disk.Promise("what recovery has shown will stay");
      RunClients({machine, database, model.emplace(*history_, disk), buffers, supplies_, narrator_},
                 env, life);
    } catch (const engine::Error& error) {
      Say(narrator_, scheduler, fmt::format("error: {}", error.what()));
      CheckExpected(error, disk);
    }
    buffers.CheckAllIdle();
  });
}

void EngineTrial::RunClients(const Stage& stage, engine::Env& env, const Life& life) {
  faults::Scheduler& scheduler = stage.machine.scheduler;
  if (history_->start().empty()) {
    std::vector<Operation> creations;
    creations.reserve(supplies_.tables);
    for (uint32_t table = 0; table < supplies_.tables; ++table)
      creations.push_back({format::Raw(OperationKind::kCreate), {table}});
    Client(stage).Perform(creations);
  }
  std::vector<std::unique_ptr<engine::Task>> tasks;
  tasks.reserve(life.clients.size());
  for (const std::vector<Operation>& operations : life.clients) {
    tasks.push_back(env.Spawn(fmt::format("client {}", tasks.size() + 1), [&] {
      Watch(scheduler, [&] { Client(stage).Perform(operations); });
    }));
  }
  tasks.clear();

  EndLife(stage, life);
}

// In this or that way, or by just stopping.
void EngineTrial::EndLife(const Stage& stage, const Life& life) {
  faults::Scheduler& scheduler = stage.machine.scheduler;
  faults::Random random(life.schedule.seed);
  if (random.OneIn(4)) {
    Say(narrator_, scheduler, "leave the engine alone for an hour");
    scheduler.Wait(this, kHourUs);
    if (!stage.database.stopped()) stage.model.PromiseAll("after the flush delay");
  }
  if (random.OneIn(4)) {
    Say(narrator_, scheduler, "vacuum every page, and checkpoint");
    engine::Session session(stage.database);
    stage.database.StopBackgroundWork();
    VacuumAndCheckMaps(session, stage.machine.disk);
  }
  if (random.OneIn(4)) {
    Say(narrator_, scheduler, "shut down");
    stage.database.Close();
    stage.model.PromiseAll("at a shutdown");
  }
}

Verdict EngineTrial::Judge(faults::Machine& machine, const Crash& crash) {
  Verdict verdict = Verdict::kRefused;
  Watch(machine.scheduler, [&] {
    try {
      verdict = RecoverAndJudge(machine, crash);
    } catch (const engine::Error& error) {
      if (!crash.lied)
        throw Violation("recovery-failed", "the engine cannot recover and go on: {}", error.what());
    }
  });
  return verdict;
}

Verdict EngineTrial::RecoverAndJudge(faults::Machine& machine, const Crash& crash) {
  faults::Disk& disk = machine.disk;
  const faults::Image crashed = disk.cache();
  SimEnv env(machine, EnvOptions(crash.point, machine.scheduler));
  engine::Database database(env, quiet_options_);
  const faults::Image recovered = disk.cache();
  disk.Promise("recovery is complete");

  engine::Session session(database);
  const oracle::Contents contents = ScanAll(session);
  if (narrator_)
    Say(narrator_, machine.scheduler,
        "scans find " + oracle::Describe(contents, supplies_.rows.sent()));
  const Contract contract = ContractAt(crash.point);
  if (crash.lied) return VerdictFor(contract.history->Classify(contract.point, contents));

  contract.history->Check(contract.point, contents);
  const oracle::Recovered replayed = oracle::CheckRecovery(crashed, recovered);
  oracle::CheckScans(replayed, contents);
  torn_pages_repaired_ += replayed.torn_pages_repaired;
  Say(narrator_, machine.scheduler, "commit a new row to each table");
  const oracle::Contents expected = DoNewWork(session, contents);
  if (crash.thorough) JudgeThoroughly(machine, session, crashed, contents, expected);
  return Verdict::kWhole;
}

void EngineTrial::JudgeThoroughly(faults::Machine& machine, engine::Session& session,
                                  const faults::Image& crashed, const oracle::Contents& before,
                                  const oracle::Contents& after) {
  const faults::Disk& disk = machine.disk;
  const auto expect = [&](const oracle::Contents& expected, const oracle::Contents& seen,
                          const Violation& otherwise) {
    if (oracle::Digest(seen) == oracle::Digest(expected)) return;
    const oracle::SentRows& sent = supplies_.rows.sent();
    throw otherwise.Comparing(oracle::Describe(expected, sent), oracle::Describe(seen, sent));
  };
  expect(before, RecoverAgain(machine, EndOfRedo(disk), crashed),
         {"redo-mismatch", "a second recovery gives other rows than the first"});
  expect(after, RecoverAgain(machine, disk.journal().next_sequence(), disk.cache()),
         {"lost-commit", "the first commit after recovery does not survive a kill"});
  Say(narrator_, machine.scheduler, "vacuum every page, and checkpoint");
  VacuumAndCheckMaps(session, disk);
  expect(after, ScanAll(session),
         {"recovery-failed", "new work and a vacuum after recovery leave the wrong rows"});
}

oracle::Contents EngineTrial::RecoverAgain(const faults::Machine& killed, faults::Sequence point,
                                           const faults::Image& crashed) {
  if (narrator_)
    Say(narrator_, killed.scheduler,
        fmt::format("recover a copy that was killed before #{}", point));
  faults::DiskState disk = killed.disk.journal().start();
  killed.disk.journal().Advance(disk, point);
  faults::Machine machine(fibers_, disk);
  oracle::Contents contents;
  const auto recover = [&] {
    SimEnv env(machine, EnvOptions(point, killed.scheduler));
    engine::Database database(env, quiet_options_);
    const oracle::Recovered replayed = oracle::CheckRecovery(crashed, machine.disk.cache());
    engine::Session session(database);
    contents = ScanAll(session);
    oracle::CheckScans(replayed, contents);
  };
  if (const auto failure = machine.scheduler.Run([&] { Watch(machine.scheduler, recover); })) {
    throw Violation("redo-mismatch", "a second recovery goes wrong: {}", failure->message)
        .Comparing(failure->expected, failure->seen);
  }
  return contents;
}

std::vector<uint32_t> EngineTrial::OperationsAt(faults::Sequence point) const {
  std::vector<uint32_t> kinds;
  for (const Span& span : supplies_.spans) {
    if (span.begin <= point && point <= span.end) kinds.push_back(span.kind);
  }
  return kinds;
}

void EngineTrial::Count(Tally& tally) const {
  for (size_t i = 0; i < probes_.size(); ++i)
    tally.probes[std::string(format::kProbeNames.at(i))] += probes_.at(i);
  tally.probes[kTornPageProbe] += torn_pages_repaired_;
  for (size_t i = 0; i < kOperationNames.size(); ++i) {
    if (supplies_.performed.at(i) > 0)
      tally.operations[std::string(kOperationNames.at(i))] += supplies_.performed.at(i);
  }
}

}  // namespace unplug::fuzz
