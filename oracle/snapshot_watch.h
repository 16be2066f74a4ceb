// Checks that the engine gives up nothing that a snapshot in use may still need.
#pragma once

#include <map>

#include "engine/format/events.h"
#include "oracle/violation.h"

namespace unplug::oracle {

// A row that is pruned too early makes a scan go wrong only if an old snapshot comes back to it.
// This sees it whether or not one does.
class SnapshotWatch {
 public:
  void OnEvent(faults::TaskId task, const Event& event);

 private:
  // Counts the snapshots, commits and deletions so far.
  using Moment = uint64_t;

  bool HasSnapshotBefore(Moment moment) const;

  Moment now_ = 0;
  std::map<faults::TaskId, Moment> snapshots_;  // those in use
  std::map<TxnId, Moment> commits_;             // of this life: when each became visible
  std::map<PageId, Moment> deleted_pages_;
};

}  // namespace unplug::oracle
