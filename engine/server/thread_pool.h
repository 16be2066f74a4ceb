// A few threads that answer many connections.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "engine/env/descriptor.h"

namespace unplug::engine {

// There are a few turns for each processor. A thread with a turn runs job after job, so its stack
// and its heap stay in the cache however many clients there are. One whose job sleeps, or takes
// long, passes its turn to a spare thread, so that no client waits for another's work.
class ThreadPool {
 public:
  // Must not throw.
  using Job = std::function<void()>;

  ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  // Ends the threads. No job may be waiting or running.
  ~ThreadPool();

  // Runs `job` once, when there is something to read or the other end has gone. `job` must live
  // until it has run. False if the kernel can watch no more descriptors.
  bool RunWhenReadable(int descriptor, const Job& job);
  // Takes the turns of the jobs that began before the last call. Call it every few milliseconds.
  void Supervise();

 private:
  struct Worker {
    std::atomic<bool> has_turn{false};
    std::atomic<uint64_t> busy_since{0};  // a round of Supervise, or zero
    std::atomic<bool> ended{false};
    std::jthread thread;
  };

  void Work(Worker& worker);
  // Waits for a turn, and returns false if the thread is not needed any more.
  bool AwaitTurn(Worker& worker);
  // These two need the mutex.
  void PassTurn(Worker& worker);
  void AddThread();

  const Descriptor events_;
  const Descriptor ending_;
  std::atomic<uint64_t> round_{1};
  std::mutex mutex_;
  std::condition_variable turn_freed_;
  size_t free_turns_;
  size_t spares_ = 0;  // threads that wait for a turn, or are about to
  bool ends_ = false;
  std::list<Worker> workers_;
};

}  // namespace unplug::engine
