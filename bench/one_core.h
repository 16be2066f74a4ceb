// So that a benchmark's processes and its baseline have the same processor time to share.
#pragma once

#include <sched.h>

namespace unplug::bench {

inline void KeepToOneCore() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
}

}  // namespace unplug::bench
