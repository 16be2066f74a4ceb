// How the commands that perform runs end.
#pragma once

#include "cli/commands.h"
#include "fuzz/report/conclusion.h"

namespace unplug::cli {

// Tells the user at once, and keeps the warning for the reports; each only once.
void Warn(const std::string& words, std::set<std::string>& warnings);

// Accepts these ids, and warns of each that no finding has.
void Accept(const std::set<std::string>& ids, fuzz::Report& report);

// Returns the links to the case at this path.
fuzz::CaseLinks LinksTo(const std::string& path, const std::string& program);

// Prints the report, and returns the exit code for it.
Exit Conclude(fuzz::Report& report, const fuzz::Flags& flags);

}  // namespace unplug::cli
