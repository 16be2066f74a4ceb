// unplug doctor: what works on this machine, and how to fix the rest.
#pragma once

#include "cli/exit.h"

namespace unplug::cli {

// Tries each thing for real. kNoVerdict if one that unplug cannot do without fails.
Exit DoctorCommand(bool json);

}  // namespace unplug::cli
