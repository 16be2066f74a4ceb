// Tries the crashes of one recording.
#pragma once

#include "faults/explorer.h"
#include "fuzz/targets/program/judge.h"

namespace unplug::fuzz {

// One crash of a recording.
struct Incident {
  faults::Sequence point = 0;
  faults::CrashPlan plan;
  faults::Sequence dropped_from = faults::kNever;  // the disk ignores the syncs from here on
};

Scene SceneOf(const faults::CrashState& state);

class Court {
 public:
  // All arguments outlive it.
  Court(const faults::Recording& recording, const Scenario& scenario, Clerk& clerk);

  const faults::Recording& recording() const { return recording_; }
  const Scenario& scenario() const { return scenario_; }
  Clerk& clerk() { return clerk_; }
  History& history() { return history_; }
  Judge& judge() { return *judge_; }

  // The reference lasts until it is asked about another point.
  const faults::DiskState& DiskBefore(const Incident& incident);
  Scene SceneOf(const Incident& incident);
  // Spares the operations on ignored files, but for the losses that the rest of the plan forces.
  static faults::CrashPlan SpareIgnored(const faults::DiskState& before, faults::CrashPlan plan);
  // Judges the state that the crash leaves. Returns no failure if it passes, or if the profile
  // forbids the crash.
  std::optional<faults::Failure> Try(const Incident& incident);

  // Whether an injected error came before the crash.
  bool MetError(const Incident& incident) const {
    return recording_.strike && recording_.strike->next_entry <= incident.point;
  }

  // What a file or folder is called, without all that may be different in another run.
  std::string PatternOf(faults::Inode inode) const;
  // The same for an entry: what it does, and to which file.
  std::string SignatureOf(faults::Sequence entry) const;

 private:
  const faults::Recording& recording_;
  const Scenario& scenario_;
  Clerk& clerk_;
  History history_;
  std::unique_ptr<Judge> judge_;
  std::map<faults::Inode, std::string> patterns_;
  faults::DiskState disk_;
  faults::Sequence dropped_from_ = faults::kNever;  // in that state
};

}  // namespace unplug::fuzz
