// Stacks for simulated tasks, and switching between them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace unplug::faults {

// Runs one job after another on a stack of its own. Works under AddressSanitizer, and a job may be
// suspended inside a catch block. It has an errno of its own.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  // Frees the stack. A job that is still suspended is abandoned, without unwinding.
  ~Fiber();

  // Gives the fiber its job. The fiber must be idle, and the job must not throw.
  void Assign(std::function<void()> job) { job_ = std::move(job); }
  bool idle() const { return job_ == nullptr; }

  // Returns all of its stack.
  std::span<std::byte> stack() const;

  // From outside: runs the job until it suspends or ends.
  void Resume();
  // Returns to the caller of Resume, from inside the job.
  void Suspend();

 private:
  struct Context;
  std::unique_ptr<Context> context_;
  std::function<void()> job_;
};

// Keeps idle fibers, since making one costs far more than a short job.
class FiberPool {
 public:
  std::unique_ptr<Fiber> Take();
  void Return(std::unique_ptr<Fiber> fiber);

 private:
  std::vector<std::unique_ptr<Fiber>> idle_;
};

}  // namespace unplug::faults
