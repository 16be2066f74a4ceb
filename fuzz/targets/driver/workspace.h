// Where one process runs the store: its disk, its judges, and the files that runs start from.
#pragma once

#include "faults/process/stacks.h"
#include "fuzz/targets/driver/protocol.h"
#include "fuzz/targets/driver/store_scenario.h"
#include "fuzz/targets/process/judge_pool.h"
#include "fuzz/targets/process/program/scratch.h"

namespace unplug::fuzz::driver {

// What the set-up leaves.
struct FirstState {
  faults::Image files;
  oracle::Values rows;
};

class Workspace {
 public:
  // Lies in the campaign's scratch directory, at the path of an `earlier_disk` if it can. With a
  // server, it moves the process to a network of its own. The scenario outlives it.
  Workspace(const StoreScenario& scenario, const std::string& campaign_scratch,
            const std::string& earlier_disk = "");

  // Begins a run with these knobs. Where servers share the machine's network, that waits until no
  // other workspace has a run.
  void Begin(const Knobs& knobs, Monitor monitor);
  // Ends it, and adds what its judges have done.
  void End(Tally& tally);

  const StoreScenario& scenario() const { return scenario_; }
  const Monitor& monitor() const { return monitor_; }
  const std::map<std::string, std::string>& variables() const { return variables_; }
  Scratch& scratch() { return scratch_; }
  JudgePool& pool() { return pool_; }
  const std::shared_ptr<faults::Stacks>& stacks() const { return stacks_; }
  // Returns what the driver prints to standard error on a state that it recovers.
  std::string& usual_errors() { return usual_errors_; }
  // Returns the state for the run's knobs, which is null until it is set.
  std::shared_ptr<const FirstState>& first_state() { return first_states_[variables_]; }

 private:
  const StoreScenario& scenario_;
  Monitor monitor_;
  Scratch scratch_;
  JudgePool pool_;
  faults::Descriptor turn_;  // the campaign's directory, if runs must take turns
  std::map<std::string, std::string> variables_;  // of the knobs
  std::map<std::map<std::string, std::string>, std::shared_ptr<const FirstState>> first_states_;
  std::string usual_errors_;
  const std::shared_ptr<faults::Stacks> stacks_ = std::make_shared<faults::Stacks>();
};

}  // namespace unplug::fuzz::driver
