// An unmodified PostgreSQL as a target.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/target.h"
#include "fuzz/targets/engine/operations.h"
#include "fuzz/targets/postgres/installation.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/program/scenario.h"

namespace unplug::fuzz::postgres {

// What all runs of a campaign have in common.
struct Ground {
  Settings settings;  // for its cases
  ServerSettings of_user;
  faults::ScratchFolder scratch;
  Installation installation;
  faults::Image fresh;
  Branching branching = Branching::kAuto;
  std::string criu;
};

class PostgresTarget final : public Target {
 public:
  // Makes the fresh cluster, and tries the checks on it. Throws BadCase if the settings are at
  // fault, and otherwise std::runtime_error.
  PostgresTarget(const Settings& settings, Branching branching, const Monitor& monitor);

  const Ground& ground() const { return ground_; }

  std::vector<std::string> ProbeNames() const override;
  std::vector<std::string> OperationNames() const override {
    return {kOperationNames.begin(), kOperationNames.end()};
  }
  void Validate(const Run& run) const override { ValidateRun(run); }
  Workload Generate(uint64_t seed, faults::FaultSet faults) const override;
  Knobs PlainKnobs() const override { return postgres::PlainKnobs(); }
  bool is_simulated() const override { return false; }
  RunResult Perform(const Run& run, faults::FiberPool& fibers,
                    const Audience& audience) const override;

  static void ValidateRun(const Run& run);

 private:
  std::set<OperationKind> operations_;
  Ground ground_;
};

// Those of --pg-set. Throws BadCase.
ServerSettings UserSettingsOf(const Settings& settings);

}  // namespace unplug::fuzz::postgres
