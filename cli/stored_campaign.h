// A campaign on any target, for which its output directory can always stand in.
#pragma once

#include "cli/commands.h"

namespace unplug::cli {

// Starts it, or goes on with it under --resume, and saves its state, its cases and its reports as
// it goes. `flags` take the place of the invocation's. With no `kind`, they or the stored flags
// name it.
Exit RunStoredCampaign(const Invocation& invocation, fuzz::Flags flags,
                       const fuzz::TargetKind* kind);

}  // namespace unplug::cli
