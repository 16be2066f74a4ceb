// The one kind of damage that an engine cannot tell from a torn end of its WAL.
#pragma once

#include <vector>

#include "faults/model/crash_plan.h"
#include "faults/model/journal.h"

namespace unplug::oracle {

// Knows which sectors each flush of the WAL has written, over all lives of a run. Nothing on the
// disk can show that the last flush was completed, so harm to it may cost the latest commits.
class LastFlush {
 public:
  // Takes in a life, in the place of all that earlier lives did from its start on. `files` are
  // those at its end.
  void AddLife(const faults::Journal& journal, const faults::Image& files);

  // Whether the damage is to a sector of the last flush that was complete before `point`, or to one
  // that was written later.
  bool IsHitBy(const faults::Damage& damage, faults::Sequence point) const;

 private:
  // A write to the WAL, or with no sectors the end of a flush.
  struct Step {
    faults::Sequence sequence = 0;
    faults::Inode file{};
    uint64_t first_sector = 0;
    uint64_t end_sector = 0;
  };

  std::vector<Step> steps_;
};

}  // namespace unplug::oracle
