// How the commands that perform runs end.
#pragma once

#include "fuzz/cli/exit.h"
#include "fuzz/core/summary.h"

namespace unplug::cli {

void WarnOfUnmatched(const std::vector<std::string>& accepted_ids);

// Prints the summary. `program` is how unplug was called, for the commands in it.
Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json);

}  // namespace unplug::cli
