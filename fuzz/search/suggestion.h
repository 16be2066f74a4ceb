// Finds the syncs that the code under test lacks.
#pragma once

#include <set>
#include <string>

#include "fuzz/search/crash_checker.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// Adds a sync for each defect that a search still finds, and then drops those that are not needed.
// A step is one place in the program, so it stands for each time that the program passes there. The
// fix is verified if a search with the whole budget reaches its floor, and finds nothing that is
// not accepted.
Fix Suggest(CrashChecker& checker, const Defect& defect, const Budget& budget,
            std::set<std::string> accepted, const Monitor& monitor);

}  // namespace unplug::fuzz
