// A copy of the standby is promoted and judged: while it receives, or after a crash.

#include "fuzz/targets/engine/standby_life.h"
#include "fuzz/workload/tables.h"

namespace unplug::fuzz {

void StandbyTrial::StandbyLife::PromoteCopy(faults::Disk& disk, uint64_t messages) {
  Say("copy the standby, to promote the copy");
  const faults::DiskState start = trial_.disk_;
  const size_t shown = trial_.shown_;
  Serve(disk, messages);
  if (!episode_->journal) episode_->journal = disk.journal();
  OfferCrash(disk);
  trial_.disk_ = start;
  trial_.shown_ = shown;
  finished_ = too_far_behind_ = false;
}

void StandbyTrial::StandbyLife::Promote(engine::Database& standby, const faults::Disk& disk) {
  int promotions = 0;
  const auto ask = [&] {
    try {
      Say("promote the standby");
      standby.Promote();
      if (++promotions > 1) throw oracle::Violation("assertion", "a standby was promoted twice");
    } catch (const engine::Error& error) {
      if (error.code() != engine::ErrorCode::kWrongState || standby.standby() != nullptr)
        CheckExpected(error, disk);
    }
  };
  const auto rival = standby.env().Spawn("standby promoter 2", [&] {
    Watch(scheduler_, [&] { random_.OneIn(2) ? ask() : RestartPoint(standby, disk); });
  });
  ask();
}

void StandbyTrial::StandbyLife::WorkAsPrimary(engine::Database& promoted,
                                              const faults::Disk& disk) {
  // The crashes of this episode are those of the promotion.
  episode_->journal = disk.journal();
  oracle::Contents expected = [&] {
    engine::Session session(promoted);
    const oracle::Contents contents = ScanAll(session);
    Place(contents, trial_.shown_, "a standby that was promoted while it received");
    return DoNewWork(session, contents);
  }();
  if (const uint64_t ending = random_.Below(3); ending > 0) {
    const format::Lsn redo = ControlOf(disk).redo;
    ending == 1 ? promoted.Checkpoint() : promoted.Close();
    if (ControlOf(disk).redo == redo)
      throw oracle::Violation("assertion", "a promoted standby skips a checkpoint");
  }
  if (ControlOf(disk).shut_down == 0) TakeUnloggedRows(expected);
  faults::DiskState killed = disk.journal().start();
  disk.journal().Advance(killed, disk.journal().next_sequence());
  const std::optional<faults::Failure> failure =
      Reopen(killed, [&](engine::Session&, const oracle::Contents& found) {
        if (oracle::Digest(found) != oracle::Digest(expected))
          throw oracle::Violation("lost-commit", "its first commit does not survive a kill");
      });
  if (failure) scheduler_.Fail(*failure);
}

void StandbyTrial::StandbyLife::OfferCrash(const faults::Disk& disk) try {
  const auto recording =
      std::make_shared<Recording>(RecordingOf({std::shared_ptr<void>(), &disk}, scheduler_));
  // The chain of a later finding outlives the disk, so it needs copies.
  recording->journal = {episode_, &*episode_->journal};
  recording->end = std::make_shared<faults::Image>(disk.cache());
  recording->judge = {std::shared_ptr<void>(), static_cast<Judge*>(this)};
  recording->disk_name = "standby";
  const std::optional<LifeStart> next = trial_.context_.crash_other_disk(recording);
  *recording = {
      .journal = recording->journal, .end = recording->end, .disk_name = recording->disk_name};
  if (!next) return;
  trial_.disk_ = next->disk;
  trial_.shown_ = episode_->ShownBefore(next->disk.next_sequence());
  if (next->memory.has_value()) NoteShown(std::any_cast<size_t>(next->memory));
} catch (const faults::Cancelled&) {
  scheduler_.Fail({"standby", "", "a crash state of the standby has failed"});
  throw;
}

CheckResult StandbyTrial::StandbyLife::Check(const CheckedState& state) {
  CheckResult result;
  if (state.disk.Cached().FindFile(format::kControlFile) == nullptr) return result;
  result.failure =
      Reopen(state.disk, [&](engine::Session& session, const oracle::Contents& contents) {
        DoNewWork(session, contents);
        result.memory = Place(contents, episode_->ShownBefore(state.point), "it");
      });
  if (const TraceSink& trace = primary_.context.trace; trace && result.failure)
    trace(EventFor(*result.failure, 0, "standby"));
  return result;
}

std::optional<faults::Failure> StandbyTrial::StandbyLife::Reopen(
    const faults::DiskState& disk,
    const std::function<void(engine::Session&, const oracle::Contents&)>& check) const {
  faults::Machine machine(trial_.context_.fibers, disk);
  const faults::Image crashed = machine.disk.cache();
  const auto promote = [&] {
    try {
      SimEnv env(machine, env_options_(disk.next_sequence()));
      engine::Database database(env, trial_.options_);
      if (database.standby() != nullptr) database.Promote();
      const oracle::Recovered replayed = oracle::CheckRecovery(crashed, machine.disk.cache());
      engine::Session session(database);
      const oracle::Contents contents = ScanAll(session);
      oracle::CheckScans(replayed, contents);
      check(session, contents);
    } catch (const engine::Error& error) {
      throw oracle::Violation("recovery-failed", "a standby cannot be promoted and go on: {}",
                              error.what());
    }
  };
  std::optional<faults::Failure> failure =
      machine.scheduler.Run([&] { Watch(machine.scheduler, promote); });
  if (failure) failure->message = "on a promoted standby: " + failure->message;
  return failure;
}

}  // namespace unplug::fuzz
