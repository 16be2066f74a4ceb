// Makes a failing crash as small as it gets.
#pragma once

#include "fuzz/search/crash_checker.h"

namespace unplug::fuzz {

// Returns the defect with the fewest operations harmed, in the plainest way, at the earliest point
// at which it fails alike. If the judge gives only symptoms, this adds the cause: the operation
// that was harmed and the one that overtook it, or else the last before the crash.
Defect ShrinkCrash(CrashChecker& checker, Defect defect);

}  // namespace unplug::fuzz
