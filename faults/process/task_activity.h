// Which of a recording's tasks are at work at the same time.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <vector>

#include "faults/model/entry.h"

namespace unplug::faults {

// What a process does counts for its ancestors too, since a script works through its children.
class TaskActivity {
 public:
  // Starts to follow the tasks. `tasks` are all that are traced, at any time.
  explicit TaskActivity(const std::set<pid_t>& tasks) : tasks_(tasks) {}

  // Notes that the task changes or syncs a file. Returns the promises that now turn out to have
  // been made in the midst of its work.
  std::vector<Sequence> NoteWork(pid_t task);
  void NotePromise(pid_t task, Sequence entry);
  // Forgets a task that has ended.
  void Forget(pid_t task);

  bool HasWorked(pid_t task) const { return promises_since_work_.contains(task); }
  // Whether any other task can go on while this one stands still.
  bool OthersCanRun(pid_t task);

 private:
  const std::vector<pid_t>& AncestorsOf(pid_t task);
  // Whether `other` is an ancestor of the task that waits for a child to end.
  bool WaitsFor(pid_t other, pid_t task);

  const std::set<pid_t>& tasks_;
  std::map<pid_t, std::vector<pid_t>> ancestors_;
  // For each task that has worked on files: the promises that others have made since.
  std::map<pid_t, std::vector<Sequence>> promises_since_work_;
};

}  // namespace unplug::faults
