// Tries to get a defect from a real kernel.
#pragma once

#include <string>

#include "fuzz/search/crash_checker.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// Makes the recording's calls on a real file system, and cuts that off at the defect's point or
// soon after. The defect is confirmed if what is left fails in the same way. Needs root.
Confirmation Confirm(CrashChecker& checker, const Defect& defect, const std::string& filesystem,
                     const Monitor& monitor);

}  // namespace unplug::fuzz
