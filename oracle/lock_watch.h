// Checks the order of the engine's latches, and that its table locks exclude each other and
// deadlock only in a cycle.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/format/events.h"
#include "engine/format/latch_rank.h"
#include "oracle/violation.h"

namespace unplug::oracle {

// A wrong order deadlocks only if another task takes the same two latches at the same moment. This
// sees it the first time that it runs.
class LockWatch {
 public:
  void OnEvent(faults::TaskId task, const Event& event);
  // Checks that a task between two transactions holds no latch and no table lock.
  void CheckIdle(faults::TaskId task) const;
  void CheckAllIdle() const;

 private:
  struct TableLock {
    bool Excludes(const TableLock& other) const;

    faults::TaskId task;
    std::string name;
    uint32_t mode;
  };

  void LockTable(TableLock lock);
  void CheckDeadlock(faults::TaskId task) const;

  std::vector<std::vector<LatchRank>> latches_;  // by task
  std::vector<TableLock> table_locks_;
  std::map<faults::TaskId, TableLock> wanted_;  // the latest that each task has not got
};

}  // namespace unplug::oracle
