// The stacks from which traced programs make their calls.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "faults/model/origin.h"
#include "faults/process/stack_memo.h"
#include "faults/system/descriptor.h"

struct Dwfl;

namespace unplug::faults {

// Keeps addresses, and looks up symbols only for the stacks that someone asks for.
class Stacks {
 public:
  // Returns the stack of a task that is in a ptrace stop.
  StackId Capture(pid_t task);
  // Forgets a task that has ended, or runs another program.
  void Forget(pid_t task) { tasks_.erase(task); }

  // Returns its frames, innermost first.
  const std::vector<Frame>& Describe(StackId stack);
  // Returns the paths of the programs and libraries that any stack runs through.
  std::vector<std::string> Modules() const;

 private:
  using Session = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;
  using Addresses = std::vector<std::pair<size_t, uint64_t>>;  // a module, and an offset in it

  struct Task {
    Session session;
    std::set<uint64_t> strays;  // addresses that are in no module
    StackMemo memo;
  };

  struct Module {
    std::string path;
    Descriptor file;  // since the path may not last
    Session session{nullptr, nullptr};
  };

  size_t ModuleAt(const std::string& path);

  std::map<pid_t, Task> tasks_;
  std::vector<Module> modules_;
  std::map<Addresses, StackId> ids_;
  std::map<StackId, std::vector<Frame>> described_;
  std::vector<const Addresses*> stacks_ = {nullptr};
};

}  // namespace unplug::faults
