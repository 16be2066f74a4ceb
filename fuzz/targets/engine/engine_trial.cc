#include "fuzz/targets/engine/engine_trial.h"

#include <algorithm>

#include "fuzz/targets/engine/workload.h"
#include "oracle/durability_watch.h"

namespace unplug::fuzz {
namespace {

using oracle::Violation;

// Enough for a file of a few megabytes to be loaded whole, and then in parts.
constexpr uint64_t kUserBytesPerRun = uint64_t{5} << 20;

// Turns a violation into the end of the simulation. Safe to call from the engine's destructors.
template <typename Checks>
void Watch(faults::Scheduler& scheduler, const Checks& checks) {
  if (scheduler.failed()) return;
  try {
    checks();
  } catch (const Violation& violation) {
    scheduler.Fail(violation.failure());
  }
}

void VacuumAndCheckMaps(engine::Session& session, const faults::Disk& disk) {
  session.VacuumAll({.skip_all_visible = false});
  session.Checkpoint();
  oracle::CheckFreeSpaceMaps(disk.cache());
}

// Commits a new row to each generated table, or to a new one. Returns the contents afterwards.
oracle::Contents DoNewWork(engine::Session& session, oracle::Contents contents) {
  const engine::Row row = {engine::Value::Integer(-1), engine::Value(),
                           engine::Value::Text("after recovery")};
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
}

EngineTrial::Contract EngineTrial::ContractAt(faults::Sequence point) const {
  return history_ && point > recovered_at_ ? Contract{history_, point} : inherited_;
}

SimEnv::Options EngineTrial::EnvOptions(uint64_t seed) {
  return {.seed = seed, .bug = bug_, .probes = &probes_};
}

void EngineTrial::Live(faults::Machine& machine, const Life& life) {
  faults::Scheduler& scheduler = machine.scheduler;
  faults::Disk& disk = machine.disk;
  inherited_ = ContractAt(disk.journal().next_sequence());
  history_.reset();

  oracle::DurabilityWatch durability(disk.journal().start());
  oracle::BufferWatch buffers(disk.cache(), options_.geometry);
  std::optional<oracle::Model> model;
  disk.Listen([&](const faults::EntryPtr& entry, const std::vector<faults::Block>& overwritten) {
    Watch(scheduler, [&] {
      durability.OnEntry(entry, disk.cache());
      buffers.OnEntry(*entry, overwritten);
    });
  });
  SimEnv::Options env_options = EnvOptions(life.seed);
  env_options.observer = [&](const format::Event& event) {
    Watch(scheduler, [&] {
      buffers.OnEvent(scheduler.current(), event);
      durability.OnEvent(event);
      if (model) model->OnEvent(scheduler.current(), event);
    });
  };
  SimEnv env(machine, std::move(env_options));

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

  faults::Random random(life.seed);
  if (random.OneIn(4)) {
    Say(narrator_, scheduler, "vacuum every page, and checkpoint");
    engine::Session session(stage.database);
    stage.database.StopBackgroundWork();
    VacuumAndCheckMaps(session, stage.machine.disk);
  }
  if (random.OneIn(4)) {
    Say(narrator_, scheduler, "shut down");
    stage.database.Close();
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
  SimEnv env(machine, EnvOptions(crash.point));
  engine::Database database(env, quiet_options_);
  const faults::Image recovered = disk.cache();
  disk.Promise("recovery is complete");

  engine::Session session(database);
  const oracle::Contents contents = ScanAll(session);
  for (const auto& [name, rows] : contents) {
    if (narrator_)
      Say(narrator_, machine.scheduler, fmt::format("{} has {} rows", name, rows.size()));
  }
  const Contract contract = ContractAt(crash.point);
  if (crash.lied) return VerdictFor(contract.history->Classify(contract.point, contents));

  contract.history->Check(contract.point, contents);
  const oracle::Recovered replayed = oracle::CheckRecovery(crashed, recovered);
  oracle::CheckScans(replayed, contents);
  torn_pages_repaired_ += replayed.torn_pages_repaired;
  const oracle::Contents expected = DoNewWork(session, contents);
  if (crash.thorough) {
    CheckAnotherRecovery(disk.journal(), EndOfRedo(disk), crashed, contents);
    CheckAnotherRecovery(disk.journal(), disk.journal().next_sequence(), disk.cache(), expected);
    VacuumAndCheckMaps(session, disk);
    if (oracle::Digest(ScanAll(session)) != oracle::Digest(expected)) {
      throw Violation("recovery-failed",
                      "new work and a vacuum after recovery leave the wrong rows");
    }
  }
  return Verdict::kWhole;
}

void EngineTrial::CheckAnotherRecovery(const faults::Journal& journal, faults::Sequence point,
                                       const faults::Image& crashed,
                                       const oracle::Contents& expected) {
  faults::DiskState killed = journal.start();
  journal.Advance(killed, point);
  faults::Machine machine(fibers_, killed);
  const std::optional<faults::Failure> failure = machine.scheduler.Run([&] {
    SimEnv env(machine, EnvOptions(point));
    engine::Database database(env, quiet_options_);
    const oracle::Recovered replayed = oracle::CheckRecovery(crashed, machine.disk.cache());
    engine::Session session(database);
    oracle::CheckScans(replayed, ScanAll(session));
    oracle::CheckScans(replayed, expected);
  });
  if (failure)
    throw Violation("redo-mismatch", "a second recovery goes wrong: {}", failure->message);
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
