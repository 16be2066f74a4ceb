// Tries to get a defect from a real kernel.
#pragma once

#include "fuzz/core/program_facts.h"
#include "fuzz/targets/program/defect.h"
#include "fuzz/targets/program/workshop.h"

namespace unplug::fuzz {

// Confirmed if what the file system leaves, at the defect's point or at one soon after, fails in
// the same way. Needs root.
Confirmation Confirm(Court& court, const Defect& defect, const std::string& filesystem,
                     Workshop& workshop, const Monitor& monitor);

}  // namespace unplug::fuzz
