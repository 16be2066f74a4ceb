// Follows programs, with all their threads and children, and stops them at file calls.
#pragma once

#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>

#include "faults/process/file_call.h"
#include "faults/process/pid_namespace.h"
#include "faults/process/shared_core.h"
#include "faults/system/descriptor.h"
#include "faults/system/shared_memory.h"

namespace unplug::faults {

// Returns the open files beyond the standard streams that this process was started with.
const std::vector<int>& InheritedDescriptors();

// Is told what happens to tasks, while they still stand where it has happened.
class TaskListener {
 public:
  virtual void OnNewTask(pid_t task) = 0;
  virtual void OnNewProgram(pid_t task) = 0;
  virtual void OnSignal(pid_t task, const siginfo_t& signal) = 0;

 protected:
  ~TaskListener() = default;
};

// The tasks die with this object, and with its process. That has one thread, and waits for no other
// child meanwhile. Errors throw std::system_error.
class Tracer {
 public:
  enum class Stops : uint8_t {
    kAtChanges,  // the calls that can change a file or make it durable
    kAtChangesAndReads,
    kAtChangesAndKills,  // the programs are then left to clear up their own shared memory
    kAtEveryCall,        // as kEntry and kReturn, each of which waits for Follow
  };

  struct Event {
    enum class Kind : uint8_t {
      kCall,    // the task waits for Resume, Follow or Refuse
      kReturn,  // from a call that was followed; it waits for Resume
      kEntry,   // into any call, after a return that was followed; it waits for Resume or Follow
      kExec,
      kEnd,  // of any child, traced or not
    };

    Kind kind{};
    pid_t task = 0;
    int64_t value = 0;  // the call's number, its result, or the status of waitpid
    Arguments arguments{};
  };

  // Makes a tracer with no programs yet. It notes their shared memory in `scratch`, if that is
  // given, in case our own process is killed.
  explicit Tracer(Stops stops, const std::string& scratch = "", TaskListener* listener = nullptr);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  // Starts a program, which gets these descriptors beside its standard streams.
  pid_t Start(const Launch& launch, const std::optional<PidNamespace>& pid_namespace,
              const std::vector<int>& inherited);
  const std::set<pid_t>& tasks() const { return tasks_; }

  // Returns the watch on their shared memory. It notes their segments by itself, and must be told
  // of their files.
  SharedMemoryWatch& shared_memory() { return shared_memory_; }

  // Becomes readable when there may be an event.
  int descriptor() const { return signals_.get(); }
  // Returns the next event, or nothing if there is none now.
  std::optional<Event> Next();

  static void Resume(pid_t task);
  static void Follow(pid_t task);
  // Skips the task's call, and gives it this result.
  static void Refuse(pid_t task, int64_t result);

  // Changes that argument before a call, or after it to put the register back.
  static void SetThirdArgument(pid_t task, uint64_t value);

  // Changes all arguments of the call that is about to be made.
  static void SetArguments(pid_t task, const Arguments& arguments);
  // These two are for a task that has returned from a call. The first has it make the call of this
  // number next; the second gives it a result, and its arguments back. Neither resumes it.
  static void CallAgain(pid_t task, int64_t number, const Arguments& arguments);
  static void SetResult(pid_t task, int64_t result, const Arguments& arguments);
  // Has the task block these signals, and returns those that it did.
  static uint64_t BlockSignals(pid_t task, uint64_t mask);
  // Has the task make its call again later, and not now. The task starts it anew when it next runs.
  static void Rewind(pid_t task);

  // Has each task stop between two calls; none is reported meanwhile. Thaw or Detach ends that.
  void Freeze();
  bool frozen() const { return std::ranges::includes(frozen_, tasks_); }
  void Thaw();
  // Lets go of the tasks, which stay stopped.
  void Detach();
  // Takes stopped tasks that have the filter, and lets them go on.
  void Attach(const std::vector<pid_t>& tasks);
  // Takes a stopped task that our process traces already, and lets it go on.
  void Adopt(pid_t task);
  // Forgets a task, which stays as it is.
  void Disown(pid_t task) {
    core_.Part();
    tasks_.erase(task);
  }

  // Keeps the task from ever running its own code again. It may still finish the call that it is
  // in. No other task can tell, until it is killed.
  void Halt(pid_t task);
  bool IsHalted(pid_t task) const { return halted_.contains(task); }

  // Kills all tasks, and those that they have yet to start. The events of their ends follow.
  void KillAll();

 private:
  std::optional<Event> OnStop(pid_t task, int status);
  std::optional<Event> OnCallStop(pid_t task);
  void OnGroupStop(pid_t task, int signal);

  void Add(pid_t task);
  // Lets a task go on from a stop that is no event.
  void Continue(pid_t task, int signal) const;

  std::vector<sock_filter> filter_;  // empty if it stops at every call
  sigset_t blocked_before_{};
  Descriptor signals_;
  std::set<pid_t> tasks_;
  bool killing_ = false;
  bool freezing_ = false;
  std::set<pid_t> frozen_;
  std::set<pid_t> halted_;
  TaskListener* listener_;
  bool clears_shared_memory_;
  SharedCore core_;
  // For the shared memory that they leave if they are killed.
  SharedMemoryWatch shared_memory_;
  std::chrono::steady_clock::time_point next_note_;
  std::set<pid_t> ended_tasks_;
  bool has_killed_ = false;
};

}  // namespace unplug::faults
