// Runs tasks one at a time, in an order that a seed fixes, on a virtual clock.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <unordered_map>
#include <vector>

#include "faults/model/hash.h"
#include "faults/sim/contacts.h"
#include "faults/sim/fiber.h"
#include "faults/sim/thread_locals.h"

namespace unplug::faults {

// Plain data: all that decides an interleaving. A step is a point at which a task can be preempted.
struct Schedule {
  enum class Strategy : uint8_t {
    kUniform,   // at each switch, any task that can run
    kPriority,  // PCT: the task of highest priority, and each switch demotes the running one
  };
  Strategy strategy = Strategy::kUniform;
  uint64_t seed = 0;
  uint32_t mean_steps_per_switch = 1'000'000;
  uint32_t mean_steps_per_stall = 0;  // zero for never
  uint32_t mark_stall_odds = 0;       // of a stall soon after a task's rare event; zero for never
  uint32_t wake_stall_odds = 0;       // of a stall just after a task wakes another; zero for never
  uint32_t max_stall_steps = 10'000;
  // Of a place in the target's source being one where tasks stall, however seldom they come there.
  uint32_t slow_place_odds = 0;
  // Of an aimed stall, the first time that a task comes to a place after touching something that
  // others touch too. Its rivals then run first: the lurker, or else those others. A rival that
  // touches the same may stall in its turn, so that each finds the other's work half done.
  uint32_t aimed_stall_odds = 0;
  // Past this the tasks take fair turns and no fault is injected. Past twice this, it is a hang.
  uint64_t step_budget = 2'000'000;
};

// Why a simulation was cut short.
struct Failure {
  std::string kind;     // deadlock, hang, assertion, or the name of an invariant
  std::string cause;    // which check failed; the same for every seed
  std::string message;  // one sentence, with the particulars
  // Each may be empty.
  std::string expected;
  std::string seen;
  std::string source;  // the target's file and line
};

// Returns "file:line", or nothing for the default.
std::string Describe(std::source_location where);

// Thrown into tasks to unwind them after a failure. Not a std::exception; never swallow it.
struct Cancelled {};

class Scheduler {
 public:
  static constexpr uint64_t kForever = UINT64_MAX;

  Scheduler(FiberPool& fibers, const Schedule& schedule);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Runs `main` and all that it spawns to their end. An exception that leaves a task is a failure.
  // After a failure the tasks run on with their I/O cut off, until each has unwound. Call it once.
  std::optional<Failure> Run(std::function<void()> main);

  // Returns what the running task's scheduler was given by RunAsProcess. Null outside a task.
  static void* CurrentOwner();

  // The rest is for use inside a task.

  // Makes the tasks behave as a process, for code that no exception may pass through. From now on,
  // Run returns as soon as there is a failure or the main task has ended, and leaves the other
  // tasks where they are. Each task that is spawned has its own thread_local variables.
  void RunAsProcess(void* owner);

  TaskId Spawn(std::string name, std::function<void()> body);
  // Waits for the task to end. Never throws, so it may be called from a destructor.
  void Join(TaskId task);

  void Step() {
    if (++steps_ >= next_decision_) Yield();
  }
  void StepAt(std::source_location place) {
    if (schedule_.slow_place_odds > 0) Visit(place);
    if (schedule_.aimed_stall_odds > 0) AimAt(place);
    Step();
  }
  // Takes a step that throws Cancelled after a failure.
  void IoStep();
  // Says that the task is on the rare path `id`, where a stall is most likely to expose a race.
  void Mark(size_t id);

  // Says that the task uses something that others may use too.
  void Touch(SharedObject object, std::source_location place);
  // Waits until another task begins an aimed stall, and returns that task, or nothing after the
  // timeout. The caller is the lurker from now on: it runs whenever it can, and an aimed stall ends
  // when it cannot.
  std::optional<TaskId> AwaitAimedStall(uint64_t timeout_us);
  const Contacts& contacts() const { return contacts_; }
  // Blocks until WakeAll is called with the same key, or the timeout passes.
  void Wait(const void* key, uint64_t timeout_us = kForever);
  void WakeAll(const void* key);
  // Returns a key that is woken whenever this task begins a stall.
  const void* StallsOf(TaskId task) const { return &tasks_.at(task).stalled_until; }

  // Ends the simulation. Returns, so it is safe in a destructor. The first failure is kept.
  void Fail(Failure failure);
  bool failed() const { return failure_.has_value(); }
  // Sees the first failure as it happens.
  void OnFailure(std::function<void(const Failure&)> listener) {
    on_failure_ = std::move(listener);
  }

  // Notes which line of the target the running task has reached.
  void At(std::source_location where) { tasks_[current_].where = where; }
  std::source_location where() const { return tasks_[current_].where; }
  std::string source() const { return Describe(where()); }

  TaskId current() const { return current_; }
  const std::string& NameOf(TaskId task) const { return tasks_.at(task).name; }
  bool HasEnded(TaskId task) const { return tasks_.at(task).state == State::kEnded; }
  // Returns the stack of a task that has not ended.
  std::span<std::byte> StackOf(TaskId task) const { return tasks_.at(task).fiber->stack(); }
  uint64_t steps() const { return steps_; }
  // Each step takes a microsecond, and the clock jumps when all tasks sleep.
  uint64_t now_us() const { return steps_ + skipped_us_; }
  bool overrun() const { return steps_ > schedule_.step_budget; }
  // For work that is known to be long: so many more steps pass before it is a hang.
  void Allow(uint64_t steps) { allowed_steps_ += steps; }
  // Returns a digest of every switch so far.
  uint64_t digest() const { return digest_; }

 private:
  enum class State : uint8_t { kRunnable, kWaiting, kJoining, kEnded };
  struct Task {
    std::string name;
    std::unique_ptr<Fiber> fiber;
    State state = State::kRunnable;
    const void* key = nullptr;
    uint64_t deadline_us = kForever;
    int64_t priority = 0;
    uint64_t stalled_until = 0;
    bool cancel = false;
    std::source_location where;
    std::optional<ThreadLocals> locals;
  };

  struct Place {
    std::string_view file;
    uint32_t stalls = 0;  // so far, plus one; zero if it is not slow
  };

  void Visit(std::source_location place);
  bool HasLurker() const { return lurker_ && !HasEnded(*lurker_); }
  bool HasAimedStall() const { return aim_ && tasks_[aim_->task].stalled_until > steps_; }
  // Makes the running task stall within so many steps, with no switch until then.
  void StallWithin(uint64_t steps);
  // Narrows the candidates to those who may come to the object of an aimed stall, if there are any.
  void PreferRivals();
  // Draws the lot for an aimed stall at the running task's next step.
  void AimAt(std::source_location place);
  void Yield();
  void Suspend();
  void RunBody(const std::function<void()>& body);
  void ApplyChangePoints();
  uint64_t StepsFromNow(uint32_t mean);
  std::optional<TaskId> Choose();
  bool Unblock();
  void Wake(Task& task);
  // Wakes those who wait for the key, and returns false if nobody does.
  bool WakeWaiters(const void* key);

  FiberPool& fibers_;
  const Schedule schedule_;
  Random random_;
  std::deque<Task> tasks_;
  std::vector<TaskId> candidates_;
  TaskId current_ = 0;
  uint64_t steps_ = 0;
  uint64_t allowed_steps_ = 0;
  uint64_t skipped_us_ = 0;
  uint64_t next_decision_ = 0;
  uint64_t next_switch_;
  uint64_t next_stall_;
  uint64_t next_forced_unwind_ = 0;
  int64_t lowest_priority_ = 0;
  std::vector<uint32_t> mark_counts_;
  std::unordered_multimap<uint32_t, Place> places_;  // by line
  Contacts contacts_;
  struct Aim {
    TaskId task;
    SharedObject object;
  };
  std::optional<Aim> aim_;  // the aimed stall that is on, or begins at the next step
  std::optional<TaskId> lurker_;
  std::optional<TaskId> resumes_;  // ends its stall as the next one begins
  uint64_t digest_ = 0;
  bool is_process_ = false;
  void* owner_ = nullptr;
  std::optional<Failure> failure_;
  std::function<void(const Failure&)> on_failure_;
};

}  // namespace unplug::faults
