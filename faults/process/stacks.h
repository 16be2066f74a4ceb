// The stacks from which traced programs make their calls.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "faults/descriptor.h"

struct Dwfl;

namespace unplug::faults {

enum class StackId : uint32_t {};  // the default is an empty stack

struct Frame {
  std::string place;   // the function if it has a symbol, and otherwise the module and an offset
  std::string source;  // the file and line, if the module has them
};

// Keeps addresses, and looks up symbols only for the stacks that someone asks for.
class Stacks {
 public:
  // The task is in a ptrace stop.
  StackId Capture(pid_t task);
  // It has ended, or runs another program.
  void Forget(pid_t task) { tasks_.erase(task); }

  // Innermost first.
  std::vector<Frame> Describe(StackId stack);

 private:
  using Session = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;
  using Addresses = std::vector<std::pair<size_t, uint64_t>>;  // a module, and an offset in it

  struct Task {
    Session session;
    std::set<uint64_t> strays;  // addresses that are in no module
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
  std::vector<const Addresses*> stacks_ = {nullptr};
};

}  // namespace unplug::faults
