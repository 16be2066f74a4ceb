// The C library's times, on the virtual clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

#include "fuzz/targets/property/simulation.h"
#include "unplug/tasks.h"

namespace unplug {

inline constexpr uint64_t kForever = faults::Scheduler::kForever;

inline std::chrono::microseconds TimeOf(const timespec& time) {
  const std::chrono::seconds seconds(std::clamp<time_t>(time.tv_sec, 0, time_t{1} << 36));
  return seconds +
         std::chrono::ceil<std::chrono::microseconds>(std::chrono::nanoseconds(time.tv_nsec));
}

// Returns the microseconds until then, or zero if that has passed.
inline uint64_t Until(const timespec* deadline) {
  return std::max(TimeOf(*deadline) - Now(), std::chrono::microseconds(0)).count();
}

}  // namespace unplug
