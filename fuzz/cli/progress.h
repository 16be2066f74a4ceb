// What goes to a terminal while a campaign runs.
#pragma once

#include "fuzz/core/campaign.h"
#include "fuzz/targets/program/monitor.h"

namespace unplug::cli {

// Shows one live line on a terminal, and otherwise a plain line now and then. Call it often.
std::function<void(const fuzz::Summary&)> ProgressMeter(double seconds_so_far = 0);

// With such a meter. Ends at an interrupt.
fuzz::Summary RunWithProgress(const fuzz::Target& target, fuzz::CampaignOptions options);

// What a message on standard error must start with to take the live line's place.
const char* ClearProgress();

// A line on standard error.
void Tell(const std::string& words);
// For work with real processes. Catches interrupts from now on.
fuzz::Monitor TerminalMonitor();

// For standard output.
bool WantsColour();

}  // namespace unplug::cli
