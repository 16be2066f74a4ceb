// Derives crash states from a journal.
#pragma once

#include <functional>
#include <set>

#include "faults/crash_plan.h"
#include "faults/journal.h"

namespace unplug::faults {

struct CrashState {
  CrashState(const DiskState& before, CrashPlan how);

  // The first entry that had not happened.
  Sequence point() const { return disk.next_sequence(); }

  CrashPlan plan;
  DiskState disk;  // as the next process finds it
  uint64_t hash;
  // An honest disk would have left something else, so only the lying-disk contract holds.
  bool lied = false;
  FaultSet faults;  // those that took effect
};

// Goes forward through a journal, and makes crash states on the way.
class CrashWalk {
 public:
  // Walks may share `seen`. The disk ignores the syncs from `dropped_from` on.
  CrashWalk(const Journal& journal, std::set<uint64_t>& seen, Sequence dropped_from = kNever)
      : journal_(journal), seen_(seen), dropped_from_(dropped_from), disk_(journal.start()) {}

  void MoveTo(Sequence point);
  // Just before the crash.
  const DiskState& disk() const { return disk_; }
  // Nothing if the state has been seen with the same promises.
  std::optional<CrashState> NewState(CrashPlan plan);

  // Whether the plan leaves another state than a crash that loses nothing.
  bool Harms(const CrashPlan& plan) const {
    return Crash(disk_, plan).durable().Hash() != unharmed_;
  }

 private:
  const Journal& journal_;
  std::set<uint64_t>& seen_;
  Sequence dropped_from_;
  DiskState disk_;
  uint64_t promises_ = 0;
  uint64_t unharmed_ = 0;  // the hash of the state in which nothing is lost
};

struct ExploreOptions {
  FaultSet faults;
  size_t points = SIZE_MAX;
  size_t states_per_point = 256;
  // No crash comes after this entry has happened.
  Sequence last_point = UINT64_MAX;
  // Half of the points, and at least one, are then taken at this site, the latest most likely.
  std::optional<std::string> aim;
  // No crash comes earlier than just before this entry.
  Sequence first_point = 0;
};

// The site of the barrier that a crash at this point lies before, or "" for one just after a
// promise. Nothing at the end of the journal.
std::optional<std::string> SiteNear(const Journal& journal, Sequence point);

// Gets the state, and the disk just before the crash. Returns whether to go on.
using CrashVisitor = std::function<bool(const CrashState& state, const DiskState& before)>;

// Visits states in journal order, and none twice for one set of promises. The points lie around
// barriers and promises; when there are too many, each kind of barrier gets an equal share, so that
// rare ones are not drowned out.
void Explore(const Journal& journal, const ExploreOptions& options, Random& random,
             const CrashVisitor& visit);

}  // namespace unplug::faults
