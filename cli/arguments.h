// The options that belong to no target, and what they mean for a search. All throw BadInput.
#pragma once

#include "cli/commands.h"
#include "fuzz/search/campaign.h"

namespace unplug::cli {

// Returns the options of these names, which have spaces between them.
fuzz::OptionList CommonOptions(std::string_view names);
// Returns all options of a campaign on this target: of `unplug run`, or else of `unplug fuzz`.
fuzz::OptionList CampaignOptionsFor(const fuzz::TargetKind& kind);
// Whether it is the target of `unplug run`.
bool IsProgram(const fuzz::TargetKind& kind);
// Whether a scenario file chooses it, and not --target.
bool HasScenario(const fuzz::TargetKind& kind);

// Returns the cores that this process may use, by its affinity and its control group's quota.
size_t UsableCores();

// Returns the real path of a directory that the user has named.
std::string RealDirectory(const std::string& path);

// Returns the seed that was given, or a fresh one.
uint64_t SeedOf(const fuzz::Flags& flags);
// Whether --keep says none.
bool KeepsNothing(const fuzz::Flags& flags);
std::string OutOf(const fuzz::Flags& flags);
std::set<std::string> AcceptedIds(const fuzz::Flags& flags);
faults::Shard ShardOf(const fuzz::Flags& flags);
fuzz::FaultLimits LimitsOf(const fuzz::Flags& flags, fuzz::FaultLimits defaults);
fuzz::Advice AdviceOf(const fuzz::Flags& flags);
// Returns the options of a search. `default_time` holds with neither --time nor --runs; if it is
// empty, there is no limit then.
fuzz::CampaignOptions SearchOptionsOf(const fuzz::Flags& flags, const fuzz::FaultLimits& defaults,
                                      const std::string& default_time);

}  // namespace unplug::cli
