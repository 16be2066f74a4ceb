// Simulated threads, locks, time and randomness. One task runs at a time, and a run's seed decides
// which: a task can be preempted at each of these calls, and at each call on a file.
//
// All of this works only inside a property's functions and their tasks, and throws std::logic_error
// elsewhere.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace unplug {

// Any std::chrono duration, rounded up to a microsecond.
struct Duration : std::chrono::microseconds {
  template <typename Count, typename Unit>
  Duration(std::chrono::duration<Count, Unit> time)  // NOLINT(google-explicit-constructor)
      : std::chrono::microseconds(std::chrono::ceil<std::chrono::microseconds>(time)) {}
};

// Returns virtual time since 1970. Each step takes a microsecond, it jumps ahead when all tasks
// wait, and it goes on rising from life to life.
std::chrono::microseconds Now();
void Sleep(Duration time);

// A thread with 512 KiB of stack. An exception that leaves its body is a finding.
class Task {
 public:
  // Stands for no task.
  Task() = default;
  // Starts a task. The name is for the story.
  Task(std::string name, std::function<void()> body);
  Task(Task&& other) noexcept;
  // Both wait for the task that this stood for.
  Task& operator=(Task&& other) noexcept;
  ~Task();

  // Waits for its end. Does nothing if this stands for no task, as it does afterwards.
  void Join();
  // Lets it run on by itself. Like a process's threads, it is stopped when the life ends.
  void Detach() { id_.reset(); }

 private:
  std::optional<uint32_t> id_;
};

// For std::scoped_lock, std::unique_lock and std::shared_lock. It is not recursive.
class Mutex {
 public:
  Mutex() = default;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  void lock();
  bool try_lock();
  void unlock();
  void lock_shared();
  bool try_lock_shared();
  void unlock_shared() { unlock(); }
};

// As std::condition_variable. notify_one wakes a waiter that the seed chooses.
class Condition {
 public:
  Condition() = default;
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;

  void wait(std::unique_lock<Mutex>& lock);
  template <typename Predicate>
  void wait(std::unique_lock<Mutex>& lock, Predicate holds) {
    while (!holds()) wait(lock);
  }
  // Waits, and returns false if the time ran out.
  bool wait_for(std::unique_lock<Mutex>& lock, Duration time);
  // Waits until the predicate holds or the time runs out, and returns whether it holds.
  template <typename Predicate>
  bool wait_for(std::unique_lock<Mutex>& lock, Duration time, Predicate holds) {
    for (const std::chrono::microseconds start = Now(); !holds();) {
      if (!wait_for(lock, time - (Now() - start))) return holds();
    }
    return true;
  }
  void notify_one();
  void notify_all();
};

// Marks a place at which the task can be preempted, such as between two uses of an atomic.
void Yield();
// Returns a random number, which is the same whenever the run is repeated.
uint64_t Random();

namespace detail {
void* FindGlobal(const void* key, std::shared_ptr<void> (*make)(), bool lasts);

template <typename T, bool Lasts>
T& OneOf() {
  static char key;
  const auto make = []() -> std::shared_ptr<void> { return std::make_shared<T>(); };
  return *static_cast<T*>(FindGlobal(&key, make, Lasts));
}
}  // namespace detail

// The one T of this life or recovery, made at its first use. It takes the place of a global
// variable, which a real crash would reset and a simulated one does not.
template <typename T>
T& Global() {
  return detail::OneOf<T, /*Lasts=*/false>();
}

}  // namespace unplug
