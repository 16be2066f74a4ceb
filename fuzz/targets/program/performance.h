// Sets up the disk under test, and records a scenario's programs on it.
#pragma once

#include "faults/process/recording.h"
#include "fuzz/targets/program/workshop.h"

namespace unplug::fuzz {

// Warns of what the recording cannot show. Throws std::runtime_error if a program is missing, fails
// or hangs, or if no file was changed.
faults::Recording RecordScenario(const Scenario& scenario, Workshop& workshop,
                                 const Monitor& monitor);

}  // namespace unplug::fuzz
