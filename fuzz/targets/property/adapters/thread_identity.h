// What makes a task a thread of its own to the C library: its pthread_t, and its specific values.
#pragma once

#include <pthread.h>

#include <optional>

#include "fuzz/targets/property/simulation.h"

namespace unplug {

// Returns a task's pthread_t: its id plus one, since std::thread takes zero for none.
inline pthread_t HandleOf(faults::TaskId task) { return pthread_t{task} + 1; }

// Returns the task of a pthread_t, or nothing for a real thread, whose pthread_t is an address.
inline std::optional<faults::TaskId> TaskOf(pthread_t thread) {
  constexpr pthread_t kMaxTasks = 1 << 20;
  return thread > 0 && thread <= kMaxTasks ? std::optional(static_cast<faults::TaskId>(thread - 1))
                                           : std::nullopt;
}

// Runs the destructors of the running task's values of pthread_setspecific, as a thread's end does.
void DestroySpecificValues();

}  // namespace unplug
