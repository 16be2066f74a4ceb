#include "faults/sim/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>

namespace unplug::faults {
namespace {

constexpr uint64_t kFairTurnSteps = 16;
// After a failure, a task that goes on for this long without I/O is in a loop.
constexpr uint64_t kUnwindSteps = 100'000;
constexpr uint64_t kMaxStepsFromMarkToStall = 64;
constexpr uint64_t kMaxStallOfLurker = 100;

// Calls such as pthread_mutex_lock have no other way to find their simulation.
thread_local void* current_owner = nullptr;

}  // namespace

void* Scheduler::CurrentOwner() { return current_owner; }

void Scheduler::RunAsProcess(void* owner) {
  is_process_ = true;
  current_owner = owner_ = owner;
}

std::string Describe(std::source_location where) {
  return where.line() == 0 ? "" : fmt::format("{}:{}", where.file_name(), where.line());
}

Scheduler::Scheduler(FiberPool& fibers, const Schedule& schedule)
    : fibers_(fibers),
      schedule_(schedule),
      random_(schedule.seed),
      next_switch_(StepsFromNow(schedule.mean_steps_per_switch)),
      next_stall_(StepsFromNow(schedule.mean_steps_per_stall)) {}

uint64_t Scheduler::StepsFromNow(uint32_t mean) {
  return mean == 0 ? UINT64_MAX : steps_ + random_.Between(1, 2 * uint64_t{mean} - 1);
}

std::optional<Failure> Scheduler::Run(std::function<void()> main) {
  Spawn("main", std::move(main));
  for (;;) {
    if (is_process_ && (failed() || tasks_[0].state == State::kEnded)) return failure_;
    const std::optional<TaskId> next = Choose();
    if (!next) {
      if (Unblock()) continue;
      return failure_;
    }
    current_ = *next;
    digest_ = Mix(digest_, steps_ * tasks_.size() + current_);
    next_decision_ = overrun() || failed()
                         ? steps_ + kFairTurnSteps
                         : std::min({next_switch_, next_stall_, schedule_.step_budget + 1});
    Task& task = tasks_[current_];
    void* const outer_owner = current_owner;
    if (task.locals) task.locals->Swap();
    current_owner = owner_;
    task.fiber->Resume();
    if (task.locals) task.locals->Swap();
    current_owner = outer_owner;
    if (task.fiber->idle()) {
      task.state = State::kEnded;
      task.locals.reset();
      fibers_.Return(std::move(task.fiber));
      WakeAll(&task);
    }
    ApplyChangePoints();
  }
}

TaskId Scheduler::Spawn(std::string name, std::function<void()> body) {
  Task& task = tasks_.emplace_back(Task{std::move(name), fibers_.Take()});
  if (is_process_) task.locals.emplace();
  task.priority = static_cast<int64_t>(random_.Between(1, 1'000'000));
  task.fiber->Assign([this, body = std::move(body)] { RunBody(body); });
  Wake(task);
  return static_cast<TaskId>(tasks_.size() - 1);
}

void Scheduler::RunBody(const std::function<void()>& body) {
  try {
    body();
  } catch (const Cancelled&) {
    return;
  } catch (const std::exception& error) {
    Fail({"assertion", error.what(), fmt::format("{}: {}", NameOf(current_), error.what())});
  } catch (...) {
    Fail({"assertion", "unknown exception",
          fmt::format("{} threw an unknown exception", NameOf(current_))});
  }
}

void Scheduler::ApplyChangePoints() {
  Task& task = tasks_[current_];
  // The lurker stalls only to let an aimed stall end early.
  if (steps_ >= next_stall_ && current_ == lurker_ && !resumes_)
    next_stall_ = StepsFromNow(schedule_.mean_steps_per_stall);
  if (steps_ >= next_stall_) {
    task.stalled_until =
        steps_ +
        random_.Between(1, current_ == lurker_ ? kMaxStallOfLurker : schedule_.max_stall_steps);
    next_stall_ = StepsFromNow(schedule_.mean_steps_per_stall);
    WakeWaiters(StallsOf(current_));
    if (HasAimedStall() && aim_->task == current_) WakeWaiters(&lurker_);
    if (resumes_) tasks_[*std::exchange(resumes_, std::nullopt)].stalled_until = 0;
  }
  if (steps_ >= next_switch_) {
    task.priority = --lowest_priority_;
    next_switch_ = StepsFromNow(schedule_.mean_steps_per_switch);
  }
  if (steps_ > allowed_steps_ && (steps_ - allowed_steps_) / 2 > schedule_.step_budget) {
    Fail({"hang", "step budget",
          fmt::format("{} is still running after {} steps, half or more of them scheduled fairly "
                      "and with no faults",
                      task.name, steps_)});
  }
}

std::optional<TaskId> Scheduler::Choose() {
  const bool fair = overrun() || failed();
  candidates_.clear();
  std::optional<TaskId> stalled;
  for (TaskId id = 0; id < tasks_.size(); ++id) {
    Task& task = tasks_[id];
    if (task.state == State::kWaiting && task.deadline_us <= now_us()) Wake(task);
    if (task.state != State::kRunnable) continue;
    if (fair || task.stalled_until <= steps_) {
      candidates_.push_back(id);
    } else if (!stalled || task.stalled_until < tasks_[*stalled].stalled_until) {
      stalled = id;
    }
  }
  if (candidates_.empty()) {
    if (stalled) tasks_[*stalled].stalled_until = 0;
    return stalled;
  }
  if (fair) {
    const auto after = std::ranges::upper_bound(candidates_, current_);
    return after == candidates_.end() ? candidates_.front() : *after;
  }
  PreferRivals();
  if (schedule_.strategy == Schedule::Strategy::kUniform) return random_.Pick(candidates_);
  return std::ranges::max(candidates_, {}, [&](TaskId id) { return tasks_[id].priority; });
}

// No task can run. Moves the clock, or breaks a deadlock. False if there is nothing left to do.
bool Scheduler::Unblock() {
  Task* soonest = nullptr;
  std::string names;
  for (Task& task : tasks_) {
    if (task.state != State::kWaiting) continue;
    if (soonest == nullptr || task.deadline_us < soonest->deadline_us) soonest = &task;
    names += (names.empty() ? "" : ", ") + task.name;
  }
  if (soonest == nullptr) {
    if (std::ranges::count(tasks_, State::kJoining, &Task::state) > 0) {
      Fail({"deadlock", "join cycle", "tasks wait for each other to end"});
    }
    return false;
  }
  if (soonest->deadline_us == kForever || failed()) {
    Fail({"deadlock", "no task can run", fmt::format("no task can run; waiting: {}", names)});
    soonest->cancel = true;
  } else {
    skipped_us_ += soonest->deadline_us - now_us();
  }
  Wake(*soonest);
  return true;
}

void Scheduler::Suspend() { tasks_[current_].fiber->Suspend(); }

void Scheduler::Yield() {
  Suspend();
  if (failed() && steps_ >= next_forced_unwind_ && std::uncaught_exceptions() == 0) {
    next_forced_unwind_ = steps_ + kUnwindSteps;
    throw Cancelled();
  }
}

void Scheduler::Visit(std::source_location place) {
  // A place's lot is drawn when it is first reached, so that moving code about changes no schedule.
  auto [known, end] = places_.equal_range(place.line());
  while (known != end && known->second.file != place.file_name()) ++known;
  if (known == end) {
    known = places_.emplace(
        place.line(), Place{place.file_name(), random_.OneIn(schedule_.slow_place_odds) ? 1U : 0U});
  }
  // Ever more seldom, so that a busy place does not drown out the others.
  if (uint32_t& stalls = known->second.stalls;
      random_.OneIn(uint64_t{stalls} * stalls / 4 + (stalls > 0 ? 1 : 0))) {
    ++stalls;
    next_decision_ = next_stall_ = steps_ + 1;
  }
}

void Scheduler::IoStep() {
  Step();
  if (failed()) throw Cancelled();
}

void Scheduler::Mark(size_t id) {
  if (schedule_.mark_stall_odds == 0) return;
  if (id >= mark_counts_.size()) mark_counts_.resize(id + 1);
  if (!random_.OneIn(uint64_t{schedule_.mark_stall_odds} * ++mark_counts_[id])) return;
  StallWithin(kMaxStepsFromMarkToStall);
}

void Scheduler::StallWithin(uint64_t steps) {
  next_stall_ = steps_ + random_.Between(1, random_.Between(1, steps));
  next_switch_ = std::max(next_switch_, next_stall_);
  if (!overrun() && !failed()) next_decision_ = next_stall_;
}

void Scheduler::Wait(const void* key, uint64_t timeout_us) {
  Task& task = tasks_[current_];
  task.state = State::kWaiting;
  task.key = key;
  task.deadline_us = timeout_us == kForever ? kForever : now_us() + timeout_us;
  ++steps_;
  Suspend();
  if (std::exchange(task.cancel, false) && std::uncaught_exceptions() == 0) throw Cancelled();
}

void Scheduler::Join(TaskId task) {
  if (tasks_.at(task).state == State::kEnded) return;
  tasks_[current_].state = State::kJoining;
  tasks_[current_].key = &tasks_[task];
  Suspend();
}

void Scheduler::Wake(Task& task) {
  task.state = State::kRunnable;
  task.key = nullptr;
  if (schedule_.strategy == Schedule::Strategy::kPriority ||
      (lurker_ && &task == &tasks_[*lurker_]))
    next_decision_ = std::min(next_decision_, steps_ + 1);
}

bool Scheduler::WakeWaiters(const void* key) {
  bool woke = false;
  for (Task& task : tasks_) {
    woke |= task.key == key;
    if (task.key == key) Wake(task);
  }
  return woke;
}

void Scheduler::WakeAll(const void* key) {
  // The woken task then meets whatever the waker had left to do.
  if (WakeWaiters(key) && random_.OneIn(schedule_.wake_stall_odds))
    next_decision_ = next_stall_ = steps_ + 1;
}

void Scheduler::Fail(Failure failure) {
  if (failed()) return;
  if (on_failure_) on_failure_(failure);
  failure_ = std::move(failure);
  next_forced_unwind_ = steps_ + kUnwindSteps;
  next_decision_ = steps_ + 1;
}

}  // namespace unplug::faults
