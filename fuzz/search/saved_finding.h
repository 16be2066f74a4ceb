// The words of a finding in its case, for a target whose runs do not repeat. Checking the saved
// state alone could not give them again.
#pragma once

#include <string>

#include "fuzz/case/case_file.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

inline constexpr const char* kCallsSetting = "finding-calls";  // as DescribeCalls gives them
// The programs and libraries that the recorded calls came through, a path on each line.
inline constexpr const char* kModulesSetting = "finding-modules";

// Returns the calls that the finding turns on, each with its whole stack.
std::string DescribeCalls(const Finding& finding);

void SaveFinding(const Finding& finding, Case& saved);

// These two throw BadCase.
Finding SavedFinding(const Case& saved);
// Returns the steps up to the failure, a line each.
std::string SavedTrace(const Case& saved);

}  // namespace unplug::fuzz
