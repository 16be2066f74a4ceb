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

std::shared_ptr<Recording> ScenarioRuns::First(const Run& run, const Monitor& monitor) {
  if (!first_) {
    std::optional<Stopwatch> command;
    const auto time = [&](faults::Recorder&) {
      if (!command) command.emplace();
      length_ = command->elapsed();
    };
    first_ = std::make_shared<RecordedProgram>(
        RecordScenario(scenario_, scratch_, monitor, {.profile = run.profile, .meanwhile = time}),
        scenario_, pool_);
    first_recording_ = RecordingOf(first_, scratch_);
    first_recording_->unsynced_at_exit = UnsyncedAtExit(*first_recording_, first_->promises);
    if (run.faults.Has(faults::Fault::kLose)) holds_ = PlanHolds(*first_recording_, run.seed);
    if (!holds_.empty()) first_recording_->variants = {{{"hold-syncs", 1}}};
    for (const std::string& doubt : DoubtsOf(*first_)) doubts_.insert(doubt);
    if (first_->process.ran_out_of_space) doubts_.insert(kOutOfSpace);
    outside_reads_ = OutsideReads(UnsyncedFilesOutside(*first_));
    outside_reads_.Start();
  }
  WarnOfRecording(*first_, monitor);
  return first_recording_;
}

std::shared_ptr<RecordedProgram> ScenarioRuns::RecordAgain(RecordOptions options,
                                                           const Monitor& monitor) {
  // No judge may run meanwhile, since it could have the real directory, or read files outside it.
  pool_.Drain();
  outside_reads_.Stop();
  lseek(STDIN_FILENO, input_position_, SEEK_SET);
  options.profile = &first_->process.journal.start().profile();
  // The first recording has given all the warnings.
  auto program = std::make_shared<RecordedProgram>(
      RecordScenario(scenario_, scratch_, {monitor.interrupted}, options), scenario_, pool_);
  outside_reads_.Start();
  if (program->process.ran_out_of_space) doubts_.insert(kOutOfSpace);
  return program;
}

std::shared_ptr<RecordedProgram> ScenarioRuns::RecordHolding(SyncHolder& holder,
                                                             const Monitor& monitor) {
  constexpr const char* kPurpose = "to hold its syncs back";
  std::shared_ptr<RecordedProgram> program;
  try {
    program = RecordAgain({.meanwhile = [&](faults::Recorder& recorder) { holder.Tend(recorder); },
                           .stacks = first_->process.stacks},
                          monitor);
  } catch (const std::runtime_error& error) {
    outside_reads_.Start();
    if (holder.performed().empty()) doubts_.insert(MustRunAgain(kPurpose, error.what()));
    return nullptr;
  }
  PromiseLog& promises = program->promises;
  if (input_position_ < 0 && promises.last() < first_->promises.last())
    doubts_.insert(MustRunAgain(kPurpose, "it made fewer promises"));
  // The command may have met a time-out and gone on, and so have printed what is no promise.
  const faults::Sequence end = promises.MomentOf(promises.last() + 1);
  return !holder.performed().empty() &&
                 program->judge->CheckFiles({promises.At(end), end, end}).rejected
             ? nullptr
             : program;
}

std::shared_ptr<Recording> ScenarioRuns::WithHolds(const Monitor& monitor, Tally& tally) {
  std::vector<PlannedHold> holds = holds_;
  for (int failures = 0; !holds.empty(); ++failures) {
    SyncHolder holder(holds);
    if (const std::shared_ptr<RecordedProgram> program = RecordHolding(holder, monitor)) {
      tally.held_syncs += holder.performed().size();
      std::shared_ptr<Recording> recording = RecordingOf(program, scratch_);
      recording->suspect_points = PointsAfterHeldPromises(program->process);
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
