// Finds the syncs that a program lacks.
#pragma once

#include "fuzz/core/program_facts.h"
#include "fuzz/targets/program/defect.h"

namespace unplug::fuzz {

// Adds a sync for each defect that a search still finds, and then drops those that are not needed.
// A step is one place in the program, so it stands for each time that the program passes there. The
// fix is verified if a search with the whole budget reaches its floor, and finds nothing that is
// not accepted.
Fix Suggest(Court& court, const Defect& defect, const Budget& budget, const Monitor& monitor);

}  // namespace unplug::fuzz
