#include "fuzz/targets/program/brancher.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/process/criu_probe.h"

namespace unplug::fuzz {
namespace {

// A restore takes about as long as this much of a run.
constexpr Seconds kMinGap{0.25};
constexpr size_t kMaxSnapshots = 32;
// So that large programs spend a fifth of their time at most on being dumped.
constexpr double kTimesLongerRunning = 4;

std::string FirstLine(const std::exception& error) {
  const std::string words = error.what();
  return words.substr(0, words.find('\n'));
}

}  // namespace

void GiveUpCriu(Branching branching, const Monitor& monitor, const faults::CriuError& error) {
  if (branching == Branching::kCriu)
    throw faults::CriuError(fmt::format(
        "--branch criu cannot work: {}; --branch auto would rerun from the start", error.what()));
  monitor.tell(fmt::format("each injected error takes a run from the start: {}", error.what()));
}

std::string CriuFor(Branching branching, const Monitor& monitor) try {
  return branching == Branching::kFromStart ? "" : faults::FindWorkingCriu();
} catch (const faults::CriuError& error) {
  GiveUpCriu(branching, monitor, error);
  return "";
}

faults::Recording Brancher::RecordFirst() {
  std::optional<Stopwatch> command;
  const auto time = [&](faults::Recorder&) {
    if (!command) command.emplace();
    length_ = command->elapsed();
  };
  return RecordScenario(scenario_, workshop_, monitor_, {.meanwhile = time});
}

faults::Recording Brancher::RecordAgain(const Take& take) {
  lseek(STDIN_FILENO, input_position_, SEEK_SET);
  return RecordScenario(scenario_, workshop_, of_reruns_, take);
}

void Brancher::SnapshotIfDue(faults::Recorder& recorder) {
  if (!since_snapshot_) since_snapshot_.emplace();
  if (!recorder.paused()) {
    if (since_snapshot_->elapsed() >= next_gap_ && snapshots_.size() < kMaxSnapshots)
      recorder.PauseAtNextFallibleCall();
    return;
  }
  const Stopwatch dumping;
  try {
    snapshots_.push_back(recorder.TakeSnapshot());
  } catch (const faults::CriuError& error) {
    // What stood in the way, such as a network connection, may be gone by the next time.
    trouble_ = error;
  }
  next_gap_ =
      std::max({kMinGap, length_ / double{kMaxSnapshots}, dumping.elapsed() * kTimesLongerRunning});
  since_snapshot_.emplace();
}

faults::Recording Brancher::RecordTrunk() {
  if (branching_ == Branching::kCriu || length_ > kMinGap) criu_ = CriuFor(branching_, monitor_);
  if (criu_.empty()) return RecordAgain({});
  next_gap_ = branching_ == Branching::kCriu ? Seconds() : kMinGap;
  std::optional<faults::Recording> trunk;
  try {
    trunk = RecordAgain(
        {.criu = criu_, .meanwhile = [this](auto& recorder) { SnapshotIfDue(recorder); }});
  } catch (const std::runtime_error& error) {
    snapshots_.clear();
    trouble_.emplace("in namespaces of its own, " + FirstLine(error));
    trunk = RecordAgain({});
  }
  if (snapshots_.empty() && trouble_) GiveUpCriu(branching_, monitor_, *trouble_);
  return std::move(*trunk);
}

faults::Recording Brancher::RecordBranch(const faults::Injection& injection) {
  const auto later = std::ranges::find_if(snapshots_, [&](const faults::Snapshot& snapshot) {
    return snapshot.account.injector.CallsSoFar(injection.call) > injection.first;
  });
  last_was_restored_ = later != snapshots_.begin();
  try {
    if (last_was_restored_) return RecordAgain({{injection}, criu_, &*std::prev(later)});
  } catch (const std::runtime_error& error) {
    // Also where the programs came back, and then failed before they met the error.
    snapshots_.clear();
    last_was_restored_ = false;
    GiveUpCriu(branching_, monitor_, faults::CriuError(FirstLine(error)));
  }
  return RecordAgain({{injection}});
}

}  // namespace unplug::fuzz
