// What the public calls find behind them: one life or one recovery of users' code.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "faults/sim/machine.h"
#include "fuzz/search/result.h"
#include "fuzz/targets/property/locks.h"

namespace unplug {

// Unwinds a task whose check has failed.
struct CheckFailure {};

// Lives on the stack of the machine's main task. Users' code cannot be unwound from just anywhere,
// so after a failure each task is left at its next step, and this object with them.
class Simulation {
 public:
  struct Setting {
    uint64_t seed;
    std::chrono::microseconds start;
    fuzz::Counts& probes;
    const fuzz::TraceSink& trace;
    // Where the disk has lied, a failed check only throws.
    bool checks_count = true;
  };
  using Promiser = std::function<void(std::string_view note)>;

  Simulation(faults::Machine& machine, const Setting& setting);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  // Returns the running simulation, or null outside a task.
  static Simulation* Find() { return static_cast<Simulation*>(faults::Scheduler::CurrentOwner()); }
  // Does the same, but throws std::logic_error outside a task.
  static Simulation& Current();

  faults::Scheduler& scheduler() const { return machine_.scheduler; }
  faults::Disk& disk() const { return machine_.disk; }
  Locks& locks() { return locks_; }
  // Differs for each in this process.
  uint64_t number() const { return number_; }
  std::chrono::microseconds now() const;
  uint64_t Random() { return random_.Next(); }
  void Say(std::string_view words) const;
  void Probe(std::string_view name);

  enum class Ending : uint8_t { kReturned, kThrew, kFailedCheck };
  enum class Role : uint8_t { kRecovery, kOperation, kTask };
  // Calls users' code. An exception is a finding, unless a fault explains it.
  Ending Call(Role role, const std::function<void()>& code);
  [[noreturn]] void FailCheck(faults::Failure failure);

  faults::TaskId Spawn(std::string name, std::function<void()> body);
  // Has `destroy` called when the running task ends, before any that was given earlier.
  void AtTaskEnd(std::function<void()> destroy);
  // Does that now.
  void DestroyThreadLocals();
  // Takes a step for a lock, but only while there is another task to switch to.
  void StepIfShared() {
    if (tasks_ > 1) scheduler().Step();
  }

  // Returns what Promise does in the running task; empty outside an operation.
  Promiser& promiser() { return promisers_[scheduler().current()]; }
  void* Global(const void* key, std::shared_ptr<void> (*make)(), bool lasts);
  // Destroys the globals: the latest first, as at a process's exit, and then those that last.
  void DestroyGlobals();

 private:
  Ending Threw(Role role, const std::string& type, const std::string& message, bool excusable);

  faults::Machine& machine_;
  const Setting setting_;
  const uint64_t number_;
  faults::Random random_;
  size_t tasks_ = 1;
  Locks locks_;
  std::map<std::string, size_t, std::less<>> probe_numbers_;
  std::map<faults::TaskId, Promiser> promisers_;
  std::map<faults::TaskId, std::vector<std::function<void()>>> at_task_end_;
  std::vector<std::pair<const void*, std::shared_ptr<void>>> globals_;
};

}  // namespace unplug
