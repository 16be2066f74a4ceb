// Keeps a task that stops very often on the processor of its tracer.
//
// The two only ever take turns. On two processors, each turn has to wake one that has gone to
// sleep, which in a virtual machine takes several times as long as the turn itself.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace unplug::faults {

// For a process with one thread. No program is to notice, so it must be told to Part before each
// call that asks for the processors of a task, or passes them on to a new one.
class SharedCore {
 public:
  SharedCore() = default;
  SharedCore(const SharedCore&) = delete;
  SharedCore& operator=(const SharedCore&) = delete;
  ~SharedCore() { Part(); }

  // Takes each stop of each task.
  void NoteStop(pid_t task);
  // Parts the two if they have been together for a while, so that the kernel can spread its load.
  void Tend();
  // Gives both their own processors back.
  void Part();
  // Is told of a task that has ended.
  void Forget(pid_t task);

 private:
  pid_t task_ = 0;      // that has stopped last
  uint64_t stops_ = 0;  // of it in a row
  bool is_shared_ = false;
  std::chrono::steady_clock::time_point since_;
  cpu_set_t ours_{};
  cpu_set_t theirs_{};
};

}  // namespace unplug::faults
