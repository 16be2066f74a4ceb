#include "fuzz/targets/process/program/scenario_runs.h"

#include <fmt/format.h>

#include "fuzz/targets/process/program/doubts.h"

namespace unplug::fuzz {
namespace {

// A restore takes about as long as this much of a run.
constexpr Seconds kMinGap{0.25};
constexpr size_t kMaxSnapshots = 32;
// So that large programs spend a fifth of their time at most on being dumped.
constexpr double kTimesLongerRunning = 4;
// After so many runs that a hold has made fail, all holds of its place are given up with it.
constexpr int kMaxFailuresOfSingleHolds = 8;

std::string MustRunAgain(std::string_view purpose, std::string_view trouble) {
  return fmt::format(
      "{}, the command must run more than once, with any input from a file; the second time, {}",
      purpose, trouble);
}

bool FailsWithNoCrash(RecordedProgram& program) {
  const faults::Sequence end = program.process.journal.next_sequence();
  return program.judge->CheckFiles({program.process.end, end, end}).rejected;
}

bool PrintsOnlyLinesOf(const PromiseLog& promises, const PromiseLog& model) {
  std::set<std::optional<std::string>> lines;
  for (const PromiseLog::Promise& promise : model.promises()) lines.insert(promise.line);
  return std::ranges::all_of(promises.promises(), [&](const PromiseLog::Promise& promise) {
    return lines.contains(promise.line);
  });
}

// Whether another run with no error made the same promises, with data that the judge finds the
// same.
bool Repeats(RecordedProgram& first, RecordedProgram& again) {
  constexpr size_t kPromisesCompared = 16;
  PromiseLog& promises = again.promises;
  promises.Borrow(&first.promises);
  const size_t last = promises.last();
  if (promises.DigestOf(last) != first.promises.DigestOf(first.promises.last())) return false;
  for (size_t step = 0; step <= kPromisesCompared; ++step) {
    const faults::Sequence moment = promises.MomentOf(last * step / kPromisesCompared);
    const CheckResult checked = again.judge->CheckFiles({promises.At(moment), moment, moment});
    if (checked.failure || !checked.doubt.empty()) return false;
  }
  return true;
}

}  // namespace

faults::ProcessRecording ScenarioRuns::Record(const Monitor& monitor,
                                              const RecordOptions& options) {
  const Stopwatch watch;
  faults::ProcessRecording recording = RecordScenario(scenario_, scratch_, monitor, options);
  time_recording_ += watch.elapsed();
  return recording;
}

void ScenarioRuns::MoveCountsTo(Tally& tally) {
  tally.AddTime(kRecording, std::exchange(time_recording_, {}));
  pool_.MoveCountsTo(tally);
}

std::shared_ptr<Recording> ScenarioRuns::First(const Run& run, const Monitor& monitor) {
  if (!first_) {
    counts_reads_ = run.faults.Has(faults::Fault::kIoError);
    std::optional<Stopwatch> command;
    const auto time = [&](faults::Recorder&) {
      if (!command) command.emplace();
      length_ = command->elapsed();
    };
    first_ = std::make_shared<RecordedProgram>(
        Record(monitor, {.profile = run.profile, .meanwhile = time, .counts_reads = counts_reads_}),
        scenario_, pool_);
    first_recording_ = RecordingOf(first_, scratch_);
    if (first_recording_->aimed_from == faults::kNever)
      throw std::runtime_error(
          "--after matches no promise of the command, so there is no crash to explore");
    first_recording_->unsynced_at_exit = UnsyncedAtExit(*first_recording_, first_->promises);
    if (run.faults.Has(faults::Fault::kLose)) holds_ = PlanHolds(*first_recording_, run.seed);
    if (!holds_.empty()) first_recording_->variants = {{{"hold-syncs", 1}}};
    for (const std::string& doubt : DoubtsOf(*first_)) doubts_.insert(doubt);
    if (first_->process.ran_out_of_space) doubts_.insert(kOutOfSpace);
    TryLivesWithNoCrash(monitor);
    outside_reads_ = OutsideReads(UnsyncedFilesOutside(*first_));
    outside_reads_.Start();
  }
  WarnOfRecording(*first_, monitor);
  return first_recording_;
}

std::shared_ptr<RecordedProgram> ScenarioRuns::RecordAgain(RecordOptions options,
                                                           const Monitor& monitor,
                                                           const EarlierCrash& earlier) {
  // No judge may run meanwhile, since it could have the real directory, or read files outside it.
  pool_.Drain();
  outside_reads_.Stop();
  lseek(STDIN_FILENO, input_position_, SEEK_SET);
  options.profile = &first_->process.journal.start().profile();
  options.counts_reads = counts_reads_;
  // A place in the program is then the same in all recordings.
  options.stacks = first_->process.stacks;
  std::shared_ptr<RecordedProgram> program;
  try {
    // The first recording has given all the warnings.
    program = std::make_shared<RecordedProgram>(Record({monitor.interrupted}, options), scenario_,
                                                pool_, earlier);
  } catch (const std::runtime_error&) {
    outside_reads_.Start();
    throw;
  }
  outside_reads_.Start();
  if (program->process.ran_out_of_space) doubts_.insert(kOutOfSpace);
  return program;
}

std::shared_ptr<RecordedProgram> ScenarioRuns::RecordHolding(SyncHolder& holder,
                                                             const Monitor& monitor) {
  constexpr const char* kPurpose = "to hold its syncs back";
  std::shared_ptr<RecordedProgram> program;
  try {
    program = RecordAgain(
        {.stalls = [&](const faults::StallChance& chance) { return holder.Choose(chance); }},
        monitor);
  } catch (const std::runtime_error& error) {
    if (holder.performed().empty()) doubts_.insert(MustRunAgain(kPurpose, error.what()));
    return nullptr;
  }
  PromiseLog& promises = program->promises;
  if (input_position_ < 0 && promises.last() < first_->promises.last())
    doubts_.insert(MustRunAgain(kPurpose, "it made fewer promises"));
  // The command may have met a time-out and gone on, and so have printed what is no promise.
  return !holder.performed().empty() && FailsWithNoCrash(*program) ? nullptr : program;
}

std::shared_ptr<Recording> ScenarioRuns::WithHolds(const Monitor& monitor, Tally& tally) {
  std::vector<PlannedHold> holds = holds_;
  for (int failures = 0; !holds.empty(); ++failures) {
    SyncHolder holder(holds);
    if (const std::shared_ptr<RecordedProgram> program = RecordHolding(holder, monitor)) {
      tally.held_syncs += holder.performed().size();
      std::shared_ptr<Recording> recording = RecordingOf(program, scratch_);
      recording->suspect_points = PointsAfterHeldPromises(program->process);
      std::erase_if(recording->suspect_points,
                    [&](faults::Sequence point) { return point < recording->aimed_from; });
      return recording;
    }
    if (holder.performed().empty()) break;
    // A command that fails only under a hold, as by a time-out, is no finding and casts no doubt.
    const PlannedHold culprit = holder.performed().back();
    std::erase_if(holds, [&](const PlannedHold& hold) {
      return hold.stack == culprit.stack &&
             (hold.occurrence == culprit.occurrence || failures >= kMaxFailuresOfSingleHolds);
    });
  }
  return nullptr;
}

std::shared_ptr<Recording> ScenarioRuns::WithStalls(const faults::Schedule& schedule,
                                                    const Monitor& monitor) try {
  const std::shared_ptr<RecordedProgram> program = RecordAgain(
      {.stalls = faults::SeededStalls(schedule.seed, schedule.slow_place_odds)}, monitor);
  // A line that is new may tell of a time-out, and be no promise.
  if (!PrintsOnlyLinesOf(program->promises, first_->promises) && FailsWithNoCrash(*program))
    return nullptr;
  return RecordingOf(program, scratch_);
} catch (const ProgramFailure& failure) {
  const std::string_view words = failure.what();
  monitor.warn(fmt::format("a recording with stalls was left out, since {}",
                           words.substr(0, words.find('\n'))));
  return nullptr;
}

std::shared_ptr<Recording> ScenarioRuns::Later(const LifeStart& start, const Life& life,
                                               const Monitor& monitor) try {
  const auto earlier = std::any_cast<EarlierCrash>(start.memory);
  const PromiseLog& promises = earlier.judge->promises();
  const std::shared_ptr<RecordedProgram> program =
      RecordAgain({.injections = life.injections,
                   .after_crash = AfterCrash{start.disk, start.only_recovers, start.life + 1,
                                             promises.Lines(promises.LastBefore(earlier.point))}},
                  monitor, earlier);
  if (program->process.hit) program->promises.Borrow(nullptr);
  std::shared_ptr<Recording> recording = RecordingOf(program, scratch_, start.life + 1, earlier);
  if (start.only_recovers)
    recording->judge =
        AtOtherPoints(earlier.judge, [point = earlier.point](faults::Sequence) { return point; });
  if (!life.injections.empty()) recording->injection = life.injections[0];
  recording->earlier = start.earlier;
  recording->is_recovery = start.only_recovers;
  return recording;
} catch (const ProgramFailure& failure) {
  return std::make_shared<Recording>(
      Recording{.failure = faults::Failure{kRecoveryFailed, "", failure.what()}});
}

void ScenarioRuns::TryLivesWithNoCrash(const Monitor& monitor) {
  RecordingPtr recording = first_recording_;
  for (size_t life = 1; life < scenario_.lives; ++life) {
    const auto judge = std::static_pointer_cast<ProgramJudge>(recording->judge);
    // So that a judge that is at fault by itself is not taken for a restart that is.
    judge->TryOnEnd();
    const faults::Sequence end = recording->journal->next_sequence();
    recording =
        Later({faults::DiskState(recording->journal->start().profile(), *recording->end, end),
               EarlierCrash{judge, end}, life},
              {}, monitor);
    if (recording->failure)
      throw std::runtime_error(fmt::format(
          "life {} fails with no crash, on the files that the one before it leaves at its end: {}",
          life + 1, recording->failure->message));
  }
  if (scenario_.lives > 1) std::static_pointer_cast<ProgramJudge>(recording->judge)->TryOnEnd();
}

std::shared_ptr<RecordedProgram> ScenarioRuns::RecordWithSnapshots(const Monitor& monitor) {
  if (branching_ == Branching::kCriu || length_ > kMinGap) criu_ = CriuFor(branching_, monitor_);
  if (criu_.empty()) return RecordAgain({}, monitor);
  Seconds gap = branching_ == Branching::kCriu ? Seconds() : kMinGap;
  std::optional<Stopwatch> since_snapshot;
  const auto snapshot_if_due = [&](faults::Recorder& recorder) {
    if (!since_snapshot) since_snapshot.emplace();
    if (!recorder.paused()) {
      if (since_snapshot->elapsed() >= gap && snapshots_.size() < kMaxSnapshots)
        recorder.PauseAtNextFallibleCall();
      return;
    }
    const Stopwatch dumping;
    snapshots_.Take(recorder);
    gap = std::max(
        {kMinGap, length_ / double{kMaxSnapshots}, dumping.elapsed() * kTimesLongerRunning});
    since_snapshot.emplace();
  };
  std::shared_ptr<RecordedProgram> program;
  snapshots_.Clear();
  try {
    program = RecordAgain({.criu = criu_, .meanwhile = snapshot_if_due}, monitor);
  } catch (const std::runtime_error& error) {
    program = RecordAgain({}, monitor);
    snapshots_.GiveUp(fmt::format("in namespaces of its own, {}", error.what()));
    return program;
  }
  snapshots_.EndRecording();
  return program;
}

SnapshotCache& ScenarioRuns::PrepareForErrors(const Monitor& monitor) try {
  if (!repeats_) repeats_ = Repeats(*first_, *RecordWithSnapshots(monitor));
  if (!*repeats_)
    monitor.warn(
        "two runs of the command differ, so after an injected error it is held only to its own "
        "files; use --check to see whether it swallows errors");
  return snapshots_;
} catch (const faults::CriuError&) {
  throw;
} catch (const UnreliableJudge&) {
  throw;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(MustRunAgain("to inject errors", error.what()));
}

std::shared_ptr<Recording> ScenarioRuns::WithError(const faults::Injection& injection,
                                                   const faults::Snapshot* from,
                                                   const Monitor& monitor) {
  const std::shared_ptr<RecordedProgram> program = RecordAgain(
      {.injections = {injection}, .criu = from == nullptr ? "" : criu_, .from = from}, monitor);
  program->promises.Borrow(*repeats_ ? &first_->promises : nullptr);
  return RecordingOf(program, scratch_);
}

std::set<std::string> ScenarioRuns::Doubts() {
  pool_.Drain();
  outside_reads_.Stop();
  outside_reads_.Start();
  std::set<std::string> doubts = doubts_;
  if (!outside_reads_.read().empty()) doubts.insert(DescribeReadOutside(outside_reads_.read()));
  return doubts;
}

}  // namespace unplug::fuzz
