// One life of a simulated computer, from a start to the end of its workload.
#pragma once

#include "faults/sim/disk.h"
#include "faults/sim/scheduler.h"

namespace unplug::faults {

struct Machine {
  Machine(FiberPool& fibers, const DiskState& start, const Schedule& schedule = {},
          std::vector<Injection> injections = {})
      : scheduler(fibers, schedule), disk(scheduler, start, std::move(injections)) {}

  Scheduler scheduler;
  Disk disk;
};

}  // namespace unplug::faults
