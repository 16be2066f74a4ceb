// The floor: the crashes of a journal that must all be judged before a search may say "passed".
//
//   1. At each crash point, all unsynced work is lost.
//   2. For each place in the program that leaves an operation unsynced, that operation alone is
//      missing, alone is kept, and alone meets each other fault.
#pragma once

#include "faults/model/crash_plan.h"
#include "faults/model/crash_points.h"

namespace unplug::faults {

struct FloorCrash {
  enum class Kind : uint8_t {
    kLoseData,  // all writes, and no name
    kLoseAll,
    kKill,
    // The rest are about `operation`.
    kKeepOnly,
    kHarmOnly,  // with `fate`
    kChop,
    kRot,
    kDropSyncs,  // the disk ignores the syncs after it, and loses it
  };

  // Returns its plan for the disk at its point, or nothing if the profile has none.
  std::optional<CrashPlan> PlanFor(const DiskState& disk, FaultSet faults, Random& random) const;

  Kind kind{};
  Sequence point = 0;
  Sequence operation = 0;
  Fate fate{};
  // For kHarmOnly, whose `point` is the last at which the operation is unsynced: the first such.
  // It is tried if later operations have covered the harm by the last.
  Sequence first_point = 0;
  Likeness likeness;
};

// Returns the crashes of the journal's floor. The first two lose data and everything at the end of
// the journal, whatever the seed. The others follow in the order of their likeness. `points` are in
// rising order.
std::vector<FloorCrash> FloorOf(const Journal& journal, FaultSet faults,
                                const std::vector<CrashPoint>& points, const Places& places,
                                Random& random);

}  // namespace unplug::faults
