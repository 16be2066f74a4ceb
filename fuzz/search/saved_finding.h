// The words of a finding in its case, for a target whose runs do not repeat. Checking the saved
// state alone could not give them again.
#pragma once

#include <string>

#include "fuzz/case/case_file.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

void SaveFinding(const Finding& finding, Case& saved);

// These two throw BadCase.
Finding SavedFinding(const Case& saved);
// Returns the steps up to the failure, a line each.
std::string SavedTrace(const Case& saved);

}  // namespace unplug::fuzz
