// Clears up the System V shared memory of programs that were killed.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <set>

namespace unplug::faults {

// Removes the segments that one of these processes has made since then, and that none uses now.
void RemoveSharedMemoryOf(const std::set<pid_t>& processes, time_t since);

}  // namespace unplug::faults
