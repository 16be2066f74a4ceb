#include "oracle/lock_watch.h"

#include <algorithm>
#include <set>

namespace unplug::oracle {
namespace {

void CheckOrder(const std::vector<LatchRank>& held, LatchRank wanted) {
  for (const LatchRank rank : held) {
    if (rank > wanted || (rank == wanted && rank != LatchRank::kPage)) {
      throw Violation("deadlock", "a task that holds {} would wait for {}, against the lock order",
                      kLatchRankNames.at(Raw(rank)), kLatchRankNames.at(Raw(wanted)));
    }
  }
}

}  // namespace

void LockWatch::OnEvent(faults::TaskId task, const Event& event) {
  if (task >= latches_.size()) latches_.resize(task + 1);
  std::vector<LatchRank>& held = latches_[task];
  const auto rank = static_cast<LatchRank>(event.count);
  switch (event.kind) {
    case EventKind::kLatchTaken:
      CheckOrder(held, rank);
      [[fallthrough]];
    case EventKind::kLatchTried:
      held.push_back(rank);
      break;
    case EventKind::kLatchReleased: {
      const auto latch = std::ranges::find(held, rank);
      if (latch == held.end())
        throw Violation("pin", "a task releases a latch that it does not hold");
      held.erase(latch);
      break;
    }
    case EventKind::kTableLocked:
      LockTable({task, std::string(AsText(event.bytes)), event.count});
      break;
    case EventKind::kTableLockWanted:
      wanted_[task] = {task, std::string(AsText(event.bytes)), event.count};
      break;
    case EventKind::kDeadlock:
      CheckDeadlock(task);
      break;
    case EventKind::kTableLocksReleased:
      std::erase_if(table_locks_, [&](const TableLock& lock) { return lock.task == task; });
      break;
    default:
      break;
  }
}

bool LockWatch::TableLock::Excludes(const TableLock& other) const {
  // Shared goes with shared and with vacuum, and no other two modes go together.
  return task != other.task && mode + other.mode > 1 && name == other.name;
}

void LockWatch::LockTable(TableLock lock) {
  if (std::ranges::any_of(table_locks_,
                          [&](const TableLock& other) { return lock.Excludes(other); }))
    throw Violation("pin", "two tasks hold locks on \"{}\" that exclude each other", lock.name);
  wanted_.erase(lock.task);
  table_locks_.push_back(std::move(lock));
}

// Checks that a task which is told of a deadlock waits in a cycle. The queues' order is not known
// here, so any waiter counts as ahead of any other.
void LockWatch::CheckDeadlock(faults::TaskId task) const {
  std::vector<TableLock> all = table_locks_;
  for (const auto& [waiter, lock] : wanted_) {
    if (waiter != task) all.push_back(lock);
  }
  std::set<faults::TaskId> reached;
  for (std::vector<faults::TaskId> next = {task}; !next.empty();) {
    const auto wanted = wanted_.find(next.back());
    next.pop_back();
    for (const TableLock& other : all) {
      if (wanted != wanted_.end() && wanted->second.Excludes(other) &&
          reached.insert(other.task).second)
        next.push_back(other.task);
    }
  }
  if (!reached.contains(task))
    throw Violation("deadlock", "a task is told of a deadlock, and nobody waits for it in a cycle");
}

void LockWatch::CheckIdle(faults::TaskId task) const {
  const size_t latches = task < latches_.size() ? latches_[task].size() : 0;
  const auto table_locks = std::ranges::count(table_locks_, task, &TableLock::task);
  if (latches != 0 || table_locks != 0) {
    throw Violation("pin",
                    "a task that has ended its work still holds {} latches and {} table locks",
                    latches, table_locks);
  }
}

void LockWatch::CheckAllIdle() const {
  for (faults::TaskId task = 0; task < latches_.size(); ++task) CheckIdle(task);
}

}  // namespace unplug::oracle
