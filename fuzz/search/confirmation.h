// Tries to get a defect from a real kernel.
#pragma once

#include <string>

#include "fuzz/search/crash_chain.h"
#include "fuzz/search/crash_checker.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// Makes the recording's calls on a real file system, and cuts that off at the defect's point or
// soon after. The defect is confirmed if what is left fails in the same way. Needs root. For real
// processes, the defect's case is then told how. The chain has the crashes that lead to it.
Confirmation Confirm(CrashChecker& checker, Defect defect, const CrashChain& chain,
                     const std::string& filesystem, const Monitor& monitor, Case& saved);

// The settings with which a case tells that have this prefix. Without it, they are those that
// Judge::Save gives for the state that the kernel left, and these three.
inline constexpr std::string_view kConfirmedPrefix = "confirmed-";
inline constexpr const char* kConfirmationSetting = "words";
// The file system, its neighbour, and the size of its image.
inline constexpr const char* kKernelSetting = "kernel";
// Two images: the files at the start, and one with the files "calls.txt" and "data" of PlayedCalls.
inline constexpr const char* kPlayedSetting = "played";

}  // namespace unplug::fuzz
