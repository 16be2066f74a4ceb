// The base of each trial whose code runs on the simulated machine.
#pragma once

#include "faults/sim/machine.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

// Both functions run as a new machine's main task, and report a finding through its scheduler's
// Fail.
class SimulatedTrial : public Trial, private Judge {
 public:
  SimulatedTrial(const Run& run, const TrialContext& context) : run_(run), context_(context) {}

  // Starts up from the machine's disk, which is empty or a crash state of the life before, and
  // performs the life's operations.
  virtual void Live(faults::Machine& machine, const Life& life) = 0;
  // Recovers from the machine's disk, which holds that state, and judges the result. Marks the end
  // of recovery with a promise, so that the search can crash what comes before it. Changes no
  // later verdict.
  virtual Verdict CheckState(faults::Machine& machine, const CheckedState& state) = 0;

  RecordingPtr Record(const LifeStart& start, const Life& life) final;

 protected:
  const TrialContext& context() const { return context_; }

 private:
  CheckResult Check(const CheckedState& state) final;
  // Runs `main` on the machine, and returns the recording of that.
  RecordingPtr RunOn(const std::shared_ptr<faults::Machine>& machine,
                     const std::function<void()>& main);

  const Run& run_;
  const TrialContext& context_;
};

// Returns the recording of a simulated disk, without a judge. It holds on to the disk. The
// scheduler must outlive it, or be held with the disk.
Recording RecordingOf(const std::shared_ptr<const faults::Disk>& disk,
                      const faults::Scheduler& scheduler);

}  // namespace unplug::fuzz
