// The flags of a campaign, as it keeps them for --resume and for unplug report.
#pragma once

#include <optional>

#include "cli/arguments.h"

namespace unplug::cli {

// Beside the options: the name and version of somebody else's software under test, and the command
// that started a search of a program.
inline constexpr const char* kTestedBuild = "tested build";
inline constexpr const char* kStartedAs = "started as";

// Returns the flags in a form that is equal for equal campaigns. `settings` are the target's.
fuzz::Flags StoredForm(const fuzz::TargetKind& kind, fuzz::Flags flags,
                       const fuzz::Settings& settings, uint64_t seed);

// Returns the first flag by which the two would not perform the same runs, whatever their shards
// and lengths.
std::optional<std::string> FirstConflict(const fuzz::TargetKind& kind, const fuzz::Flags& one,
                                         const fuzz::Flags& other);

// Returns the command that searches in this way, as a shell takes it.
std::string CommandOf(const fuzz::TargetKind& kind, fuzz::Flags stored);

}  // namespace unplug::cli
