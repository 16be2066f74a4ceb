// A scenario with a driver: how to start the store, and what it can do.
#pragma once

#include "fuzz/search/run.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::fuzz::driver {

inline constexpr const char* kDriverSetting = "driver";

struct StoreScenario {
  // Throws BadInput.
  explicit StoreScenario(const Settings& settings);

  // Returns the variables that tell the programs of a run's knobs.
  std::map<std::string, std::string> VariablesOf(const Knobs& drawn) const;

  Scenario programs;  // its command is the driver
  uint32_t clients = 1;
  uint32_t keys_per_write = 1;
  uint32_t value_bytes = 100'000;
  std::vector<std::string> actions;
  bool is_durable = true;
  bool are_reads_durable = false;
  // The values of each. A run has the place of the one that it has drawn.
  std::map<std::string, std::vector<std::string>> knobs;
};

OptionList StoreOptions();

}  // namespace unplug::fuzz::driver
