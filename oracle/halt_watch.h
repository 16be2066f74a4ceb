// Checks that the engine stops itself where it cannot go on, and then writes no page and no WAL.
#pragma once

#include <set>

#include "engine/format/events.h"
#include "faults/model/entry.h"
#include "faults/model/image.h"
#include "oracle/violation.h"

namespace unplug::oracle {

// Follows the stop, and the changes that the engine drops. A write that was under way at the stop
// may still end: its bytes date from before.
class HaltWatch {
 public:
  void OnEvent(faults::TaskId task, const Event& event);
  // Checks a journal entry that `task` has made. `cache` already has the entry.
  void OnEntry(faults::TaskId task, const faults::Entry& entry, const faults::Image& cache) const;
  // Checks, once the engine is gone, that it has dropped no changes of pages that are still there.
  void CheckEnd() const;

 private:
  bool has_halted_ = false;
  std::set<RelationId> dropped_relations_;
  std::set<PageId> dropped_changes_;  // that no truncation has made up for yet
  std::set<faults::TaskId> late_;     // have begun an I/O on a buffer or on the WAL since
};

}  // namespace unplug::oracle
