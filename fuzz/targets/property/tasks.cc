#include "unplug/tasks.h"

#include <algorithm>

#include "fuzz/targets/property/simulation.h"

namespace unplug {
namespace {

using Mode = Locks::Mode;

// A century stands in for any longer time, so that the clock cannot overflow.
uint64_t CountOf(std::chrono::microseconds time) {
  return std::clamp<std::chrono::microseconds>(time, {}, std::chrono::years(100)).count();
}

}  // namespace

Task::Task(std::string name, std::function<void()> body)
    : id_(Simulation::Current().Spawn(std::move(name), std::move(body))) {
  Yield();
}

Task::Task(Task&& other) noexcept : id_(std::exchange(other.id_, std::nullopt)) {}

Task& Task::operator=(Task&& other) noexcept {
  const Task earlier(std::move(*this));
  id_ = std::exchange(other.id_, std::nullopt);
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): one that outlives its simulation ends the worker.
Task::~Task() { Join(); }

void Task::Join() {
  if (id_) Simulation::Current().scheduler().Join(*std::exchange(id_, std::nullopt));
}

void Mutex::lock() { Locks::Current().Lock(this, Mode::kExclusive); }
bool Mutex::try_lock() { return Locks::Current().Lock(this, Mode::kExclusive, 0); }
void Mutex::unlock() { Locks::Current().Unlock(this); }
void Mutex::lock_shared() { Locks::Current().Lock(this, Mode::kShared); }
bool Mutex::try_lock_shared() { return Locks::Current().Lock(this, Mode::kShared, 0); }

void Condition::wait(std::unique_lock<Mutex>& lock) {
  Locks::Current().Wait(this, lock.mutex(), Mode::kExclusive, faults::Scheduler::kForever);
}

bool Condition::wait_for(std::unique_lock<Mutex>& lock, Duration time) {
  return Locks::Current().Wait(this, lock.mutex(), Mode::kExclusive, CountOf(time));
}

void Condition::notify_one() { Locks::Current().Notify(this, /*all=*/false); }
void Condition::notify_all() { Locks::Current().Notify(this, /*all=*/true); }

std::chrono::microseconds Now() { return Simulation::Current().now(); }

void Sleep(Duration time) { Simulation::Current().scheduler().Wait(&time, CountOf(time)); }

void Yield() { Simulation::Current().scheduler().Step(); }

uint64_t Random() { return Simulation::Current().Random(); }

void* detail::FindGlobal(const void* key, std::shared_ptr<void> (*make)(), bool lasts) {
  return Simulation::Current().Global(key, make, lasts);
}

}  // namespace unplug
