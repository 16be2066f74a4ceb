// A traced task in a stop, which makes system calls for us, and whose state can be moved to
// another.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <vector>

#include "faults/process/file_call.h"

namespace unplug::faults {

// All that a thread has beside the memory of its process.
struct ThreadState {
  // Whether the thread is about to make this call, for the first time or again.
  bool IsAboutToCall(int64_t number) const { return next_call == number; }
  // Has that call return this result, and not be made.
  void SkipCall(int64_t result);
  // Returns an argument of that call.
  uint64_t second_argument() const;
  // Returns the address of its instruction.
  uint64_t call_address() const;

  user_regs_struct registers{};
  int64_t next_call = -1;
  std::vector<uint8_t> vector_registers;
  uint64_t blocked_signals = 0;
};

// Only x86-64 is known; elsewhere Save throws. Errors throw std::runtime_error.
class StoppedTask {
 public:
  // `instruction` is the address of a system call in the task's code.
  explicit StoppedTask(pid_t task, uint64_t instruction = 0)
      : task_(task), instruction_(instruction) {}

  pid_t task() const { return task_; }
  // Returns its state, in which a call that it was making is made again.
  ThreadState Save() const;
  void Load(const ThreadState& state) const;
  // Has it make a call, and returns the result. That overwrites its registers.
  int64_t Call(int64_t number, const Arguments& arguments = {}) const;
  // Has it call clone, and returns the new task, which is stopped and traced too.
  StoppedTask Clone(uint64_t flags, uint64_t cleared_at_exit = 0) const;

 private:
  // Waits for its next stop, and returns the status.
  int AwaitStop() const;

  pid_t task_;
  uint64_t instruction_;
};

}  // namespace unplug::faults
