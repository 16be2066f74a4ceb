// The process of a sandbox: it mounts each state where the disk under test is, and runs the job.
#pragma once

#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// Within a sandbox's directory. The parent fills the first three.
inline constexpr const char* kCopyDirectory = "copy";
inline constexpr const char* kMemoryCopyDirectory = "memory/copy";
inline constexpr const char* kLowerDirectory = "lower";
inline constexpr const char* kSpareDirectory = "spare";

// Serves jobs, in a new child. Its first message is empty if it has mounts of its own, and
// otherwise says why not. Then it answers jobs until the socket closes.
[[noreturn]] void ServeAsSandbox(int socket, const std::string& dir,
                                 const faults::ExecContext& exec_context,
                                 Isolation isolation) noexcept;

// Moves this process to a new network, which has only its loopback device. Returns false if the
// system allows none.
bool TakeOwnNetwork(const faults::ExecContext& exec_context);

}  // namespace unplug::fuzz
