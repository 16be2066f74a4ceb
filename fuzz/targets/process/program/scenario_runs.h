// All the recordings of one scenario: the first, those that keep tasks waiting or inject an error,
// and those that follow a crash.
#pragma once

#include <unistd.h>

#include <memory>
#include <set>

#include "fuzz/search/result.h"
#include "fuzz/targets/process/program/held_syncs.h"
#include "fuzz/targets/process/program/outside_reads.h"
#include "fuzz/targets/process/program/recorded_program.h"
#include "fuzz/targets/process/program/scenario_recorder.h"
#include "fuzz/targets/process/snapshot_cache.h"

namespace unplug::fuzz {

// Each function throws as RecordScenario does. Its monitor can cut the recording short.
class ScenarioRuns {
 public:
  // Makes the scratch directory. The scenario and the monitor outlive it. With the disk of an
  // earlier run, this one gets the same path if it can.
  ScenarioRuns(const Scenario& scenario, Branching branching, size_t jobs, const Monitor& monitor,
               const std::string& earlier_disk)
      : scenario_(scenario),
        branching_(branching),
        monitor_(monitor),
        scratch_(scenario, earlier_disk),
        pool_(scratch_.scratch.path(), scratch_.exec_context, jobs, monitor),
        snapshots_(branching, monitor) {
    if (!scenario.is_cold) pool_.AllowShortcuts();
  }

  Scratch& scratch() { return scratch_; }
  JudgePool& pool() { return pool_; }

  // Returns the recording with no error. The command runs only at the first call.
  std::shared_ptr<Recording> First(const Run& run, const Monitor& monitor);
  // Records it again with syncs held back. Returns null if the command fails under every hold.
  std::shared_ptr<Recording> WithHolds(const Monitor& monitor, Tally& tally);
  // Records it again with the schedule's stalls. Returns null if the command fails under them.
  std::shared_ptr<Recording> WithStalls(const faults::Schedule& schedule, const Monitor& monitor);
  // Records a recovery or a later life. If that fails with no error injected, the recording has
  // only its failure.
  std::shared_ptr<Recording> Later(const LifeStart& start, const Life& life,
                                   const Monitor& monitor);
  // At the first call, records it again with no error: to see whether it repeats itself, and to
  // take snapshots where they would save time.
  SnapshotCache& PrepareForErrors(const Monitor& monitor);
  std::shared_ptr<Recording> WithError(const faults::Injection& injection,
                                       const faults::Snapshot* from, const Monitor& monitor);

  // Waits for the judges, and returns all that has cast doubt on a pass so far.
  std::set<std::string> Doubts();
  // Adds what the time went to since the last call, and how the states were judged.
  void MoveCountsTo(Tally& tally);

 private:
  faults::ProcessRecording Record(const Monitor& monitor, const RecordOptions& options);
  std::shared_ptr<RecordedProgram> RecordAgain(RecordOptions options, const Monitor& monitor,
                                               const EarlierCrash& earlier = {});
  // Throws unless all lives can follow each other with no crash.
  void TryLivesWithNoCrash(const Monitor& monitor);
  std::shared_ptr<RecordedProgram> RecordWithSnapshots(const Monitor& monitor);
  // Returns null if the holds have made the command fail.
  std::shared_ptr<RecordedProgram> RecordHolding(SyncHolder& holder, const Monitor& monitor);

  const Scenario& scenario_;
  const Branching branching_;
  const Monitor& monitor_;
  Scratch scratch_;
  JudgePool pool_;
  SnapshotCache snapshots_;
  const off_t input_position_ = lseek(STDIN_FILENO, 0, SEEK_CUR);  // negative if it is no file

  std::shared_ptr<RecordedProgram> first_;
  std::shared_ptr<Recording> first_recording_;
  Seconds length_{};  // of the first run's command
  std::vector<PlannedHold> holds_;
  OutsideReads outside_reads_{{}};
  bool counts_reads_ = false;
  std::string criu_;
  std::optional<bool> repeats_;
  std::set<std::string> doubts_;
  Seconds time_recording_{};
};

}  // namespace unplug::fuzz
