// How the commands that perform runs end.
#pragma once

#include "fuzz/cli/exit.h"
#include "fuzz/core/summary.h"

namespace unplug::cli {

// Marks the findings that have these ids, and warns of each id that none has.
void Accept(const std::set<std::string>& ids, fuzz::Summary& summary);
// Tells the user at once, and keeps the warning for the reports; each only once.
void Warn(const std::string& words, fuzz::Summary& summary);

// Prints the summary. `program` is how unplug was called, for the commands in it.
Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json);

}  // namespace unplug::cli
