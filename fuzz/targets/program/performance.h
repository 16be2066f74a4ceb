// Sets up the disk under test, and records a scenario's programs on it.
#pragma once

#include "faults/process/recording.h"
#include "fuzz/targets/program/workshop.h"

namespace unplug::fuzz {

// Warns of what the recording cannot show. Throws std::runtime_error if a program is missing, fails
// or hangs, or if no file was changed; but after an injected error, none of that is wrong.
faults::Recording RecordScenario(const Scenario& scenario, Workshop& workshop,
                                 const Monitor& monitor,
                                 std::vector<faults::Injection> injections = {});

}  // namespace unplug::fuzz
