// What goes to a terminal while a campaign runs.
#pragma once

#include "fuzz/search/campaign.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/target_kind.h"

namespace unplug::cli {

// Gives a campaign one live line on a terminal, and otherwise a plain line now and then. The
// campaign then ends at an interrupt.
void AddProgress(fuzz::CampaignOptions& options);
// Runs a campaign that shows its progress in this way, and clears the live line afterwards.
fuzz::Summary RunWithProgress(const fuzz::Target& target, fuzz::CampaignOptions options);

// Returns what a message on standard error must start with to take the live line's place.
const char* ClearProgress();

// Prints a line on standard error.
void Tell(const std::string& words);
// Makes a target that talks to the terminal, and keeps its warnings in the set, which outlives it.
// If it runs real processes, interrupts are caught from now on.
std::unique_ptr<fuzz::Target> MakeTarget(const fuzz::TargetKind& kind,
                                         const fuzz::Settings& settings, size_t jobs,
                                         std::set<std::string>& warnings);

// Returns a sink that prints each event at once.
fuzz::TraceSink TraceTo(std::FILE* file);

// Whether standard output takes colours.
bool WantsColour();

}  // namespace unplug::cli
