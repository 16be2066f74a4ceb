// The interface between the search and the code under test. A target records a life, and its
// recording's judge checks a state. All else is written once, for every target.
#pragma once

#include "faults/sim/fiber.h"
#include "fuzz/search/recording.h"

namespace unplug::fuzz {

struct TargetInfo {
  std::string title;  // such as "the engine"
  std::string build;  // once it is prepared: the name and version of somebody else's software
  // By kind. Case files hold these, so they never change.
  std::vector<std::string> operations;
  std::vector<std::string> probes;
  Knobs plain_knobs;  // the values that are least likely to matter to a finding
  // A simulated run repeats itself exactly. One of real processes does not, so its finding's case
  // holds the failing state; and each of its injected errors gets a recording of its own.
  bool is_simulated = true;
  // Otherwise it is a user's code, which may keep state in globals, print, or block the thread.
  // Each finding is then performed twice and gets its worker replaced, and what it prints is
  // captured.
  bool is_trusted = true;
  // It has one workload, which is given. A campaign then goes through the ranked order of that
  // workload's states, in place of generating runs.
  bool is_ranked = false;
  // These three are for a ranked target.
  size_t most_lives = 1;
  bool has_recovery = false;    // that can be recorded by itself
  uint64_t most_schedules = 0;  // recordings with stalls, if its tasks run side by side
};

// What a life starts from.
struct LifeStart {
  faults::DiskState disk;  // empty in the first life, and otherwise a crash state that has passed
  std::any memory;         // from the check of that state
  size_t life = 0;
  // These two are for a ranked target.
  RecordingPtr earlier;        // whose crash has left the disk
  bool only_recovers = false;  // no work follows, and so `life` is still that of the crash
};

// What the search does for a trial. It outlives the trial.
struct TrialContext {
  faults::FiberPool& fibers;
  std::any& kept;  // what the target keeps from one run of this process to the next
  Monitor monitor;
  TraceSink trace;  // empty unless someone is reading at the moment
  // Empty unless the search is guided; see RunObserver::on_feature.
  std::function<void(uint64_t feature)> note_feature;
  // Crashes a further disk in the middle of a life, and checks some of its states. Returns one to
  // go on from, or nothing if the disk is not to crash. After a finding it throws
  // faults::Cancelled, and the life should end.
  std::function<std::optional<LifeStart>(const RecordingPtr&)> crash_other_disk;
};

// A target's memory of one run.
class Trial {
 public:
  virtual ~Trial() = default;
  // Starts up, performs the life's operations, and returns what that did to the disk. Returns null
  // if there is nothing to search, as when the call of an injected error never came.
  virtual RecordingPtr Record(const LifeStart& start, const Life& life) = 0;
  // Returns the kinds of the operations that were in flight at this point of the latest life.
  virtual std::vector<uint32_t> OperationsAt(faults::Sequence /*point*/) const { return {}; }
  // Adds the trial's own counts and doubts, at the end of the run.
  virtual void Finish(RunResult& /*result*/) {}
};

struct Workload {
  Knobs knobs;
  std::vector<Clients> lives;
};

// The failing state of a case, ready to be checked again.
struct SavedState {
  std::shared_ptr<Judge> judge;
  CheckedState state;
};

class Target {
 public:
  virtual ~Target() = default;
  const TargetInfo& info() const { return info_; }

  // Returns the same workload for the same arguments. Never called inside a task.
  virtual Workload Generate(uint64_t seed, faults::FaultSet faults) const = 0;
  // Begins a run. The arguments outlive the trial.
  virtual std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const = 0;

  // Does any slow set-up that runs with these faults need, before the first Start. Throws BadInput
  // if the user's settings are at fault, and otherwise std::runtime_error.
  virtual void Prepare(faults::FaultSet /*faults*/) {}
  // Throws BadCase for a run that cannot be performed, or whose verdict would mean nothing.
  virtual void Validate(const Run& /*run*/) const {}
  // Whether Generate could have made the operation, or one that costs about as much.
  virtual bool Generates(const Operation& /*operation*/) const { return true; }
  // Fits the faults, schedules and errors of a new run to its knobs, within the `allowed` faults.
  virtual void Refine(Run& /*run*/, faults::FaultSet /*allowed*/) const {}
  // Follows each change to an operation's arguments, for a target that gives operations a text.
  virtual void Redraw(Operation& /*operation*/) const {}
  // Returns the settings from which the target is made again for a case of this run.
  virtual Settings SettingsFor(const Run& /*run*/) const { return {}; }
  // Reads what Judge::Save has put into a case, and tries the judge on files that had no crash.
  // Needs no Prepare. Throws BadCase.
  virtual SavedState Restore(const Case& /*saved*/) { throw BadCase("it holds no state"); }

 protected:
  explicit Target(TargetInfo info) : info_(std::move(info)) {}
  void SetBuild(std::string build) { info_.build = std::move(build); }

 private:
  TargetInfo info_;
};

}  // namespace unplug::fuzz
