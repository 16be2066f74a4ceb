// Checks single crashes of one recording, in any order.
#pragma once

#include "fuzz/search/recording.h"

namespace unplug::fuzz {

// A crash that fails.
struct Defect {
  Crash crash;
  faults::Failure failure;
  bool thorough = false;   // of the check that it has failed
  bool is_mild = false;    // see CheckResult
  uint64_t count = 1;      // of the states that fail for its cause
  bool cut_short = false;  // the time ran out while it was being shrunk
  std::string judge_output;
};

class CrashChecker {
 public:
  // Makes a checker for the recording. `faults` are those that a crash may use.
  CrashChecker(RecordingPtr recording, faults::FaultSet faults)
      : recording_(std::move(recording)), faults_(faults) {}

  const RecordingPtr& recording() const { return recording_; }
  faults::FaultSet faults() const { return faults_; }
  Judge& judge() const { return *recording_->judge; }

  // Returns the disk just before the crash. The reference lasts until the next call.
  const faults::DiskState& DiskBefore(const Crash& crash);
  CheckedState StateOf(const Defect& defect);
  // Checks the state that `plan` leaves of `before`. Returns the failure if it is like the
  // defect's.
  std::optional<faults::Failure> FailsAlike(const Defect& defect, const faults::DiskState& before,
                                            const faults::CrashPlan& plan) const;
  // Whether the two are one finding, as far as the judge alone can say.
  bool AreAlike(const faults::Failure& one, const faults::Failure& other) const;

 private:
  RecordingPtr recording_;
  faults::FaultSet faults_;
  faults::JournalPtr journal_;  // that has led to `disk_`
  std::optional<faults::DiskState> disk_;
};

// Takes from the plan the harms that `spares` picks, but for the losses that its other harms force.
faults::CrashPlan Spare(const faults::DiskState& before, faults::CrashPlan plan,
                        const std::function<bool(const faults::Entry&)>& spares);
// Takes from the plan, in the same way, the harms to ignored files.
faults::CrashPlan SpareIgnored(const faults::DiskState& before, faults::CrashPlan plan);

}  // namespace unplug::fuzz
