// The process of a stage: it mounts each state where the disk under test is, and runs the job.
#pragma once

#include "fuzz/targets/program/job.h"

namespace unplug::fuzz {

// Within a stage's folder. The parent fills the first three.
inline constexpr const char* kCopyFolder = "copy";
inline constexpr const char* kMemoryCopyFolder = "memory/copy";
inline constexpr const char* kLowerFolder = "lower";
inline constexpr const char* kSpareFolder = "spare";

// For a new child. Its first message is empty if it has mounts of its own, and otherwise says why
// not. Then it answers jobs until the socket closes.
[[noreturn]] void ServeAsStage(int socket, const std::string& folder,
                               const faults::Workplace& workplace, Isolation isolation) noexcept;

}  // namespace unplug::fuzz
