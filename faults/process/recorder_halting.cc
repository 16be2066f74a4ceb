// The part of the recorder that brings some of the programs to a stand, and kills them.

#include "faults/process/recorder.h"

namespace unplug::faults {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenLooks{1};

}  // namespace

void Recorder::BetweenCalls(const std::function<void()>& work) {
  is_between_calls_ = true;
  while (exclusive_ != 0 || async_.is_busy()) Work(kTimeBetweenLooks);
  watcher_.CatchUpAndPrune();
  work();
  is_between_calls_ = false;
  ServeQueue();
}

void Recorder::Halt(const std::function<bool(pid_t)>& chooses) {
  for (bool all_stand = false; !all_stand;) {
    all_stand = true;
    for (const pid_t task : tracer_.tasks()) {
      if (!chooses(task)) continue;
      const auto call = in_flight_.find(task);
      if (call != in_flight_.end() && call->second.only_syncs) in_flight_.erase(call);
      // A task that sleeps in the kernel, as the parent of a vfork does, stops once it wakes.
      if (!tracer_.IsHalted(task) || in_flight_.contains(task) || Tracee(task).IsRunning())
        all_stand = false;
      if (!tracer_.IsHalted(task)) tracer_.Halt(task);
    }
    const std::set<pid_t> before = tracer_.tasks();
    Work(all_stand ? std::chrono::milliseconds(0) : kTimeBetweenLooks);
    all_stand = all_stand && before == tracer_.tasks();
  }
  // A task may have seen the result of an asynchronous sync, and have told others, with no traced
  // call.
  async_.SettleAll();
  watcher_.CatchUp();
}

void Recorder::KillHalted() {
  const auto is_halted = [&](pid_t task) { return tracer_.IsHalted(task); };
  for (const pid_t task : tracer_.tasks()) {
    if (is_halted(task)) kill(task, SIGKILL);
  }
  while (std::ranges::any_of(tracer_.tasks(), is_halted)) Work(kTimeBetweenLooks);
  // Those that have outlived their parents may be ours to reap.
  Work(std::chrono::milliseconds(0));
  watcher_.CatchUpAndPrune();
}

}  // namespace unplug::faults
