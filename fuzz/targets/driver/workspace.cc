#include "fuzz/targets/driver/workspace.h"

#include <sys/file.h>

#include <thread>

#include "fuzz/targets/process/sandbox_process.h"

namespace unplug::fuzz::driver {

Workspace::Workspace(const StoreScenario& scenario, const std::string& campaign_scratch,
                     const std::string& earlier_disk)
    : scenario_(scenario),
      scratch_(scenario.programs, earlier_disk, campaign_scratch),
      pool_(scratch_.scratch.path(), scratch_.exec_context, 1, monitor_) {
  // Or a driver could reach the server of another job, on the same port.
  if (!scenario.programs.server.empty() && !TakeOwnNetwork(scratch_.exec_context))
    turn_ = faults::OpenDirectory(campaign_scratch);
  // A read looks at nearly all that a crash can change, so watching it would not pay.
  if (!scenario.programs.is_cold) pool_.AllowShortcuts(/*skips=*/false);
}

void Workspace::Begin(const Knobs& knobs, Monitor monitor) {
  constexpr size_t kMostFirstStates = 64;
  monitor_ = std::move(monitor);
  while (turn_ && flock(turn_.get(), LOCK_EX | LOCK_NB) != 0) {
    monitor_.StopIfInterrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (first_states_.size() > kMostFirstStates) first_states_.clear();
  variables_ = scenario_.VariablesOf(knobs);
  for (const auto& [name, value] : variables_) scratch_.exec_context.environment[name] = value;
}

void Workspace::End(Tally& tally) {
  pool_.MoveCountsTo(tally);
  monitor_ = {};
  if (turn_) flock(turn_.get(), LOCK_UN);
}

}  // namespace unplug::fuzz::driver
