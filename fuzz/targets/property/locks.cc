#include "fuzz/targets/property/locks.h"

#include <algorithm>

#include "fuzz/targets/property/simulation.h"

namespace unplug {

using faults::Scheduler;

Locks& Locks::Current() { return Simulation::Current().locks(); }

bool Locks::Lock(const void* lock, Mode mode, uint64_t timeout_us) {
  Simulation& simulation = Simulation::Current();
  Scheduler& scheduler = simulation.scheduler();
  simulation.StepIfShared();
  for (const uint64_t start = scheduler.now_us();;) {
    const std::optional<faults::TaskId> owner =
        mode == Mode::kShared ? std::nullopt : std::optional(scheduler.current());
    auto holders = std::ranges::find(held_, lock, &Holders::lock);
    if (holders == held_.end()) holders = held_.insert(holders, {lock, owner});
    if (holders->count == 0 || (mode != Mode::kExclusive && holders->owner == owner)) {
      ++holders->count;
      return true;
    }
    const uint64_t waited = scheduler.now_us() - start;
    if (waited >= timeout_us) return false;
    scheduler.Wait(lock, timeout_us == Scheduler::kForever ? timeout_us : timeout_us - waited);
  }
}

bool Locks::IsOwner(const void* lock) const {
  const auto holders = std::ranges::find(held_, lock, &Holders::lock);
  return holders != held_.end() && holders->owner == Simulation::Current().scheduler().current();
}

void Locks::Release(const void* lock) {
  Scheduler& scheduler = Simulation::Current().scheduler();
  const auto holders = std::ranges::find(held_, lock, &Holders::lock);
  if (holders == held_.end() || holders->owner.value_or(scheduler.current()) != scheduler.current())
    return scheduler.Fail({"assertion", "unlock", "a task releases a lock that it does not hold"});
  if (--holders->count > 0) return;
  held_.erase(holders);
  scheduler.WakeAll(lock);
}

void Locks::Unlock(const void* lock) {
  Release(lock);
  Simulation::Current().StepIfShared();
}

bool Locks::Wait(const void* condition, const void* lock, Mode mode, uint64_t timeout_us) {
  // A task that does not hold the lock can notify just before this one waits.
  Simulation::Current().StepIfShared();
  bool notified = false;
  waiters_[condition].push_back(&notified);
  Release(lock);
  Simulation::Current().scheduler().Wait(&notified, timeout_us);
  std::erase(waiters_[condition], &notified);
  Lock(lock, mode);
  return notified;
}

void Locks::Notify(const void* condition, bool all) {
  Simulation& simulation = Simulation::Current();
  simulation.StepIfShared();
  for (std::vector<bool*>& waiters = waiters_[condition]; !waiters.empty();) {
    bool* notified = waiters[simulation.Random() % waiters.size()];
    std::erase(waiters, notified);
    *notified = true;
    simulation.scheduler().WakeAll(notified);
    if (!all) break;
  }
}

}  // namespace unplug
