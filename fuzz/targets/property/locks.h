// The locks and condition variables of one simulation. Each is known by its address, and its own
// memory is never touched, so a task that is left behind leaves none of them held.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "faults/sim/scheduler.h"

namespace unplug {

class Locks {
 public:
  enum class Mode : uint8_t { kExclusive, kRecursive, kShared };

  // Returns the locks of the running simulation.
  static Locks& Current();

  // Takes the lock, and returns false if the time ran out.
  bool Lock(const void* lock, Mode mode, uint64_t timeout_us = faults::Scheduler::kForever);
  // Whether the running task holds it, and not merely a share of it.
  bool IsOwner(const void* lock) const;
  // Releases the lock. Releasing a lock that is not held is a finding.
  void Unlock(const void* lock);

  // Releases the lock for the wait. False if the time ran out.
  bool Wait(const void* condition, const void* lock, Mode mode, uint64_t timeout_us);
  void Notify(const void* condition, bool all);

 private:
  struct Holders {
    const void* lock;
    std::optional<faults::TaskId> owner;  // nothing while it is shared
    uint32_t count = 0;
  };

  void Release(const void* lock);

  std::vector<Holders> held_;  // seldom more than a few
  // Each waiter's flag, which says that it has been notified.
  std::unordered_map<const void*, std::vector<bool*>> waiters_;
};

}  // namespace unplug
