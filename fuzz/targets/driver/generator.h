// Draws the runs for a store, and turns their operations into requests.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/driver/protocol.h"
#include "fuzz/targets/driver/store_scenario.h"

namespace unplug::fuzz::driver {

// A write and a delete have the number of their first key, how many keys follow that, the bytes of
// each value, and a seed. An action has its place in the scenario's list.
enum class OperationKind : uint8_t {
  kWrite,
  kDelete,
  kRead,
  kAction,
  kReopen,  // waits for all answers, closes the store, and opens it again
};
inline constexpr std::array kOperationNames = {"write", "delete", "read", "action", "reopen"};

// Whether each life ends with a clean close. No knob of the user's has a dash in its name.
inline constexpr const char* kClosesKnob = "closes-at-end";

Operation OperationOf(OperationKind kind, std::array<uint32_t, 4> arguments = {});
// Returns the request of any operation but a reopen, within the limits of the scenario.
Request RequestOf(const Operation& operation, const StoreScenario& scenario);

Workload DrawWorkload(uint64_t seed, const StoreScenario& scenario);
// Fits the crashes and stalls of a new run to real processes.
void RefineRun(Run& run, const StoreScenario& scenario);

}  // namespace unplug::fuzz::driver
