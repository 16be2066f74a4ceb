#include "faults/process/task_activity.h"

#include <algorithm>

#include "faults/process/tracee.h"

namespace unplug::faults {

const std::vector<pid_t>& TaskActivity::AncestorsOf(pid_t task) {
  if (const auto known = ancestors_.find(task); known != ancestors_.end()) return known->second;
  std::vector<pid_t> ancestors;
  if (const pid_t parent = Tracee(task).Parent(); tasks_.contains(parent)) {
    ancestors = AncestorsOf(parent);
    ancestors.push_back(parent);
  }
  return ancestors_[task] = std::move(ancestors);
}

bool TaskActivity::WaitsFor(pid_t other, pid_t task) {
  return std::ranges::count(AncestorsOf(task), other) > 0 && Tracee(other).WaitsForChild();
}

std::vector<Sequence> TaskActivity::NoteWork(pid_t task) {
  std::vector<Sequence> overlapped = std::exchange(promises_since_work_[task], {});
  for (const pid_t ancestor : AncestorsOf(task)) {
    if (!tasks_.contains(ancestor)) continue;
    for (const Sequence promise : std::exchange(promises_since_work_[ancestor], {}))
      overlapped.push_back(promise);
  }
  return overlapped;
}

void TaskActivity::NotePromise(pid_t task, Sequence entry) {
  for (auto& [worker, promises] : promises_since_work_) {
    if (worker != task && !(tasks_.contains(task) && WaitsFor(worker, task)))
      promises.push_back(entry);
  }
}

void TaskActivity::Forget(pid_t task) {
  ancestors_.erase(task);
  promises_since_work_.erase(task);
}

bool TaskActivity::OthersCanRun(pid_t task) {
  // Any but an ancestor can, and that takes no look at /proc.
  return tasks_.size() > AncestorsOf(task).size() + 1 ||
         std::ranges::any_of(tasks_,
                             [&](pid_t other) { return other != task && !WaitsFor(other, task); });
}

}  // namespace unplug::faults
