// How the commands that perform runs end.
#pragma once

#include "fuzz/cli/exit.h"
#include "fuzz/core/summary.h"

namespace unplug::cli {

// Prints the summary. `program` is how unplug was called, for the commands in it.
Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json);

}  // namespace unplug::cli
