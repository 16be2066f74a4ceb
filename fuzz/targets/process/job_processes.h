// The processes of one job: their starts, their looks at the state, and their ends.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "faults/process/look_watcher.h"
#include "faults/process/tracer.h"
#include "faults/system/shared_memory.h"
#include "fuzz/targets/process/job.h"
#include "fuzz/targets/process/warm_starts.h"

namespace unplug::fuzz {

// Where jobs run, one after another.
struct JobPlace {
  const faults::ExecContext& exec_context;
  std::string sandbox_directory;
  std::string acks;  // a path in that directory
  int hang_up = -1;  // a job is cut short when this becomes readable
  WarmStarts warm_starts;
};

// For a process that is a subreaper, and has no other children than those of its warm starts.
class JobProcesses {
 public:
  // Sees a call of a traced task before it is made. Returns false if it has taken the task away.
  using CallHook = std::function<bool(pid_t task, const faults::LookingCall& call)>;

  explicit JobProcesses(const JobPlace& place);

  pid_t Start(const faults::Launch& launch, bool is_traced);
  // Lets the tasks of a copy go on, which are stopped and traced.
  void Resume(const std::vector<pid_t>& tasks, bool is_traced);
  faults::Tracer& tracer() { return tracer_; }
  faults::LookWatcher& watcher() { return watcher_; }
  bool has_traced() const { return has_traced_; }

  // Serves the traced tasks, and waits for at most this long, or until one of the `others` is
  // readable. Returns false if the job is to be cut short.
  bool Work(Seconds longest, const std::vector<int>& others = {}, const CallHook& hook = {});
  // Returns the status of a process that has ended.
  std::optional<int> StatusOf(pid_t process) const;

  // Kills a command with its process group, unless it has ended, and returns its status.
  int End(pid_t command);
  // Kills all that is left.
  void KillAll();
  // Removes the shared memory of the processes that were killed.
  void RemoveSharedMemory() const { shared_memory_.Remove(); }

 private:
  // Returns whether there was an event.
  bool HandleNext(const CallHook& hook);

  const JobPlace& place_;
  faults::Tracer tracer_{faults::Tracer::Stops::kAtEveryCall};
  faults::LookWatcher watcher_;
  faults::SharedMemoryWatch shared_memory_;
  bool has_traced_ = false;
  std::map<pid_t, int> statuses_;
  std::set<pid_t> killed_;
};

}  // namespace unplug::fuzz
