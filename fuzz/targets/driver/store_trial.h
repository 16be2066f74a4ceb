// One run on a store: its lives, each with its recording and its judge.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/driver/store_scenario.h"

namespace unplug::fuzz::driver {

// The references outlive the trial. The processes of a campaign share its scratch directory.
std::unique_ptr<Trial> StartTrial(const StoreScenario& scenario, const std::string& scratch,
                                  const Run& run, const TrialContext& context);

// Puts the driver through each kind of request, and a recovery, with no crash. Throws
// std::runtime_error with the reason if it cannot be tested.
void SelfTest(const StoreScenario& scenario, const std::string& scratch, const Monitor& monitor);

}  // namespace unplug::fuzz::driver
