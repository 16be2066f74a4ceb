// Lets a pool of threads hear that one of them is about to sleep in the kernel.
#pragma once

#include <functional>
#include <utility>

namespace unplug::engine {

// While it lives, each AnnounceSleep on the thread that made it calls `heard`.
class SleepListener {
 public:
  explicit SleepListener(std::function<void()> heard) : heard_(std::move(heard)) {
    of_thread = this;
  }
  SleepListener(const SleepListener&) = delete;
  SleepListener& operator=(const SleepListener&) = delete;
  ~SleepListener() { of_thread = nullptr; }

 private:
  friend void AnnounceSleep();
  static inline thread_local const SleepListener* of_thread = nullptr;
  const std::function<void()> heard_;
};

// Comes before a wait for a lock, a sync or a socket.
inline void AnnounceSleep() {
  if (const SleepListener* listener = SleepListener::of_thread) listener->heard_();
}

}  // namespace unplug::engine
