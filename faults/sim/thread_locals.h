// Gives a task thread_local variables of its own, although all tasks run on one real thread.
#pragma once

#include <span>
#include <vector>

namespace unplug::faults {

// A second set of values for the variables of the program and of its libraries. They begin as a new
// thread's would. Those of the C library are left out, since only it can set them up.
class ThreadLocals {
 public:
  ThreadLocals();

  // Exchanges them with the real thread's. A variable keeps its address.
  void Swap();

 private:
  struct Module {
    std::span<std::byte> live;
    std::vector<std::byte> saved;
  };

  std::vector<Module> modules_;
};

}  // namespace unplug::faults
