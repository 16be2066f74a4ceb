// One run of a property: its lives, what they promised, and the check of each crash state.
#pragma once

#include <deque>

#include "fuzz/search/simulated_trial.h"
#include "fuzz/targets/property/property_target.h"
#include "fuzz/targets/property/simulation.h"

namespace unplug {

class PropertyTrial final : public fuzz::SimulatedTrial {
 public:
  // Draws all operations now, since rapidcheck must not run inside a task.
  PropertyTrial(const PropertyTarget& target, const fuzz::Run& run,
                const fuzz::TrialContext& context);

  void Live(faults::Machine& machine, const fuzz::Life& life) override;
  fuzz::Verdict CheckState(faults::Machine& machine, const fuzz::CheckedState& crash) override;
  void Finish(fuzz::RunResult& result) override { result.tally.Add(tally_); }

 private:
  struct Drawn {
    detail::Functions::Value value;
    std::string words;
  };
  struct Begun {
    const Drawn* operation;
    uint32_t life;
    uint32_t client;
    faults::Sequence at;
    std::vector<std::pair<faults::Sequence, std::string>> promises;
  };

  Simulation::Setting SettingFor(uint64_t seed);
  // Forgets what a crash before this entry has undone.
  void Rewind(faults::Sequence point);
  Simulation::Ending Recover(Simulation& simulation, faults::Sequence point,
                             std::shared_ptr<void>& store) const;
  void RunClient(Simulation& simulation, uint32_t client, void* store);

  const PropertyTarget& target_;
  const fuzz::TraceSink& trace_;
  std::vector<std::vector<std::vector<Drawn>>> operations_;  // by life and client
  uint32_t lives_begun_ = 0;
  std::chrono::microseconds clock_;  // at the next start
  std::deque<Begun> history_;
  fuzz::Tally tally_;
};

}  // namespace unplug
