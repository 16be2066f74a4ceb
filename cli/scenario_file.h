// Reads a scenario file into the flags of a campaign.
#pragma once

#include "cli/commands.h"

namespace unplug::cli {

// Returns the invocation's flags, with what they lack from the file that is its operand, if it has
// one, and with the directories that the scenario's commands need. Throws BadInput.
fuzz::Flags FlagsWithScenario(const Invocation& invocation, const fuzz::TargetKind& kind);

}  // namespace unplug::cli
