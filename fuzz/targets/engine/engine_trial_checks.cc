// The judging of the engine's crash states.
#include "fuzz/targets/engine/engine_trial.h"
#include "fuzz/workload/tables.h"
#include "oracle/vacuum_check.h"

namespace unplug::fuzz {
namespace {

using oracle::Violation;

// Inserts a row that the map has room for, which must not make the table grow, and rolls it back.
void CheckRoomIsUsed(engine::Session& session, const std::string& name, size_t free_bytes) {
  constexpr size_t kBytesBesideBody = format::kMaxTupleBytes - kMaxBodyBytes;
  const engine::TablePtr table = session.OpenTable(name);
  if (free_bytes >= kBytesBesideBody && name != UserFile::kTable && table->indexes.empty() &&
      !table->partition_key) {
    const std::string body(free_bytes - kBytesBesideBody, 'x');
    engine::Row row = RowAfterRecovery();
    row[kBodyColumn] = engine::Value::Text(body);
    engine::RowBatch batch;
    batch.Add(table->schema, row);
    const format::BlockNumber size = table->relation->main().size();
    session.Insert(table, batch);
    if (table->relation->main().size() > size)
      throw Violation("free-space-map", "{} grows by a row that its map has room for", name);
  }
  session.Rollback();
}

oracle::Contents WithoutUnloggedRows(oracle::Contents contents) {
  TakeUnloggedRows(contents);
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

Violation CannotGoOn(const engine::Error& error) {
  return Violation("recovery-failed", "the engine cannot recover and go on: {}", error.what());
}

Verdict VerdictFor(oracle::Damage damage) {
  if (damage == oracle::Damage::kWhole) return Verdict::kWhole;
  return damage == oracle::Damage::kLostSuffix ? Verdict::kLostSuffix : Verdict::kSilentlyWrong;
}

}  // namespace

void EngineTrial::VacuumAndCheck(engine::Session& session, const faults::Disk& disk) {
  session.VacuumAll({.skip_all_visible = false});
  // Or the checkpoint's own flush would leave its mark past the redo point.
  session.database().FlushWal();
  session.Checkpoint();
  for (const auto& [name, room] :
       oracle::CheckVacuumed(disk.cache(), options_.wal_keep_bytes, memo_))
    CheckRoomIsUsed(session, name, room);
}

void EngineTrial::CheckSalvage(const CheckedState& crash, const engine::Error& refusal) {
  faults::Machine machine(fibers_, crash.disk);
  bool has_found_damage = false;
  const auto salvage = [&] {
    try {
      SimEnv env(machine, {.bug = bug_});
      engine::DatabaseOptions options = quiet_options_;
      options.on_damage = [&](const engine::Error&) { has_found_damage = true; };
      engine::Database database(env, options);
      database.ReadAllPages();
      engine::Session session(database);
      ScanAll(session);
    } catch (const engine::Error&) {
      has_found_damage = true;
    }
  };
  if (const std::optional<faults::Failure> failure = machine.scheduler.Run(salvage))
    throw Violation("assertion", "a salvage goes wrong: {}", failure->message);
  if (!has_found_damage) {
    throw Violation("silent-damage", "a salvage finds no damage where the engine refuses: {}",
                    refusal.what());
  }
}

Verdict EngineTrial::CheckState(faults::Machine& machine, const CheckedState& crash) {
  Verdict verdict = Verdict::kRefused;
  const ProbeCounts probes_before = probes_;
  Watch(machine.scheduler, [&] {
    try {
      verdict = RecoverAndJudge(machine, crash);
    } catch (const engine::Error& error) {
      if (!crash.lied) throw CannotGoOn(error);
      if (crash.thorough) CheckSalvage(crash, error);
    }
  });
  NoteProbesSince(probes_before, crash.lied                     ? Stage::kAfterLie
                                 : crash.disk.pending().empty() ? Stage::kAfterPowerLoss
                                                                : Stage::kAfterKill);
  return verdict;
}

Verdict EngineTrial::RecoverAndJudge(faults::Machine& machine, const CheckedState& crash) {
  faults::Disk& disk = machine.disk;
  const faults::Image crashed = disk.cache();
  // Watching costs time. After a kill it shows that recovery syncs what it finds in the cache
  // before it builds on that.
  const SimEnv::Options env_options = EnvOptions(crash.point, machine.scheduler);
  std::optional<WatchedEnv> watched;
  std::optional<SimEnv> unwatched;
  SimEnv& env = !crash.lied && !crash.disk.pending().empty()
                    ? watched.emplace(machine.scheduler, disk, options_, env_options).env()
                    : unwatched.emplace(machine, env_options);
  engine::Database database(env, quiet_options_);
  const faults::Image recovered = disk.cache();
  disk.Promise("recovery is complete");

  engine::Session session(database);
  const oracle::Contents contents = ScanAll(session);
  if (trace_)
    Say(trace_, machine.scheduler,
        "scans find " + oracle::Describe(contents, run_state_.rows.sent()));
  if (crash.lied) return JudgeAfterLie(crash, crashed, contents);
  const Contract contract = ContractAt(crash.point);
  oracle::Contents logged = contents;
  const oracle::Contents unlogged = TakeUnloggedRows(logged);
  contract.history->Check(contract.point, logged);
  contract.history->CheckUnlogged(WasShutDown(crashed), unlogged);
  const oracle::Recovered replayed = oracle::CheckRecovery(crashed, recovered, memo_);
  oracle::CheckScans(replayed, contents);
  torn_pages_repaired_ += replayed.torn_pages_repaired;
  Say(trace_, machine.scheduler, "commit a new row to each table");
  const oracle::Contents expected = DoNewWork(session, contents);
  // These come last, so that a state which fails without them fails in the same way with them.
  if (crash.thorough) {
    RecoverTwiceMore(machine, crashed, logged, expected);
    ExerciseCopy(machine.scheduler, crash, contents);
  }
  return Verdict::kWhole;
}

Verdict EngineTrial::JudgeAfterLie(const CheckedState& crash, const faults::Image& crashed,
                                   oracle::Contents contents) const {
  const Contract contract = ContractAt(crash.point);
  const oracle::Contents unlogged = TakeUnloggedRows(contents);
  const Verdict verdict = VerdictFor(contract.history->Classify(contract.point, contents));
  if (!crash.damage) return verdict;
  try {
    if (verdict != Verdict::kLostSuffix || !last_flush_.IsHitBy(*crash.damage, crash.point))
      contract.history->Check(contract.point, contents);
    contract.history->CheckUnlogged(WasShutDown(crashed), unlogged);
  } catch (const Violation& violation) {
    throw Violation("silent-damage", "the engine says nothing of damage to {}, and {}",
                    crashed.Get(crash.damage->inode).label, violation.what())
        .Comparing(violation.failure().expected, violation.failure().seen);
  }
  return verdict;
}

void EngineTrial::ExpectRows(const oracle::Contents& expected, const oracle::Contents& seen,
                             const Violation& otherwise) const {
  if (oracle::Digest(seen) == oracle::Digest(expected)) return;
  const oracle::SentRows& sent = run_state_.rows.sent();
  throw otherwise.Comparing(oracle::Describe(expected, sent), oracle::Describe(seen, sent));
}

void EngineTrial::RecoverTwiceMore(const faults::Machine& machine, const faults::Image& crashed,
                                   const oracle::Contents& before, const oracle::Contents& after) {
  const faults::Disk& disk = machine.disk;
  ExpectRows(before, WithoutUnloggedRows(RecoverAgain(machine, EndOfRedo(disk), crashed)),
             {"redo-mismatch", "a second recovery gives other rows than the first"});
  ExpectRows(WithoutUnloggedRows(after),
             RecoverAgain(machine, disk.journal().next_sequence(), disk.cache()),
             {"lost-commit", "the first commit after recovery does not survive a kill"});
}

void EngineTrial::ExerciseCopy(faults::Scheduler& clock, const CheckedState& crash,
                               const oracle::Contents& contents) {
  Say(trace_, clock, "recover a copy, vacuum, commit a row that fills a page, and vacuum again");
  faults::Machine machine(fibers_, crash.disk);
  const auto work = [&] {
    WatchedEnv watched(machine.scheduler, machine.disk, options_, EnvOptions(crash.point, clock));
    engine::Database database(watched.env(), quiet_options_);
    engine::Session session(database);
    // The crash may have left holes and empty pages, which only a vacuum offers to new rows.
    session.VacuumAll({.truncate = false});
    const oracle::Contents expected = DoNewWork(session, contents, WideRowAfterRecovery());
    VacuumAndCheck(session, machine.disk);
    ExpectRows(expected, ScanAll(session),
               {"recovery-failed", "new work and a vacuum after recovery leave the wrong rows"});
  };
  const auto exercise = [&] {
    try {
      work();
    } catch (const engine::Error& error) {
      throw CannotGoOn(error);
    }
  };
  if (auto failure = machine.scheduler.Run([&] { Watch(machine.scheduler, exercise); }))
    clock.Fail(std::move(*failure));
}

oracle::Contents EngineTrial::RecoverAgain(const faults::Machine& killed, faults::Sequence point,
                                           const faults::Image& crashed) {
  if (trace_)
    Say(trace_, killed.scheduler, fmt::format("recover a copy that was killed before #{}", point));
  faults::DiskState disk = killed.disk.journal().start();
  killed.disk.journal().Advance(disk, point);
  faults::Machine machine(fibers_, disk);
  oracle::Contents contents;
  const auto recover = [&] {
    SimEnv env(machine, EnvOptions(point, killed.scheduler));
    engine::Database database(env, quiet_options_);
    const oracle::Recovered replayed = oracle::CheckRecovery(crashed, machine.disk.cache(), memo_);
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

}  // namespace unplug::fuzz
