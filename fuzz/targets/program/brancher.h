// Records a scenario once as it is, and then once for each injected error.
#pragma once

#include "fuzz/targets/program/performance.h"

namespace unplug::fuzz {

// The program to branch with, or empty if each branch is to be run from the start. Says why if that
// is not what was asked for, and throws CriuError if CRIU was demanded.
std::string CriuFor(Branching branching, const Monitor& monitor);
// The same, for when it has failed later on.
void GiveUpCriu(Branching branching, const Monitor& monitor, const faults::CriuError& error);

// The arguments outlive it. The functions are called in this order, and throw as RecordScenario.
class Brancher {
 public:
  Brancher(const Scenario& scenario, Branching branching, Workshop& workshop,
           const Monitor& monitor, std::function<bool()> interrupts_reruns)
      : scenario_(scenario),
        branching_(branching),
        workshop_(workshop),
        monitor_(monitor),
        of_reruns_{std::move(interrupts_reruns)} {}

  faults::Recording RecordFirst();
  // Another run with no error. Takes snapshots on the way, where they would save time.
  faults::Recording RecordTrunk();
  // From the latest snapshot before that call, or else from the start.
  faults::Recording RecordBranch(const faults::Injection& injection);

  bool last_was_restored() const { return last_was_restored_; }

  // Another run from the start, at any time after the first.
  faults::Recording RecordAgain(const Take& take);
  // Whether such a run gets the standard input that the first had.
  bool can_rewind_input() const { return input_position_ >= 0; }
  // Of the first run's command.
  Seconds length() const { return length_; }

 private:
  void SnapshotIfDue(faults::Recorder& recorder);

  const Scenario& scenario_;
  Branching branching_;
  Workshop& workshop_;
  const Monitor& monitor_;
  const Monitor of_reruns_;  // they warn of nothing
  const off_t input_position_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  Seconds length_{};  // of the first run's command
  std::string criu_;
  std::vector<faults::Snapshot> snapshots_;
  std::optional<Stopwatch> since_snapshot_;
  Seconds next_gap_{};
  std::optional<faults::CriuError> trouble_;
  bool last_was_restored_ = false;
};

}  // namespace unplug::fuzz
