// Makes the crash states of a journal, from its start to its end.
#pragma once

#include <set>

#include "faults/model/crash_plan.h"
#include "faults/model/hash.h"
#include "faults/model/journal.h"

namespace unplug::faults {

// What one crash leaves.
struct CrashState {
  CrashState(const DiskState& before, CrashPlan how);

  // Returns the first entry that had not happened.
  Sequence point() const { return disk.next_sequence(); }

  CrashPlan plan;
  DiskState disk;  // as the next process finds it
  uint64_t hash;
  // An honest disk would have left something else, so only the lying-disk contract holds.
  bool lied = false;
  FaultSet faults;  // those that took effect
};

class CrashWalk {
 public:
  // Starts before the journal's first entry. `seen` outlives the walk. Walks that share it never
  // make the same state twice.
  CrashWalk(JournalPtr journal, std::set<uint64_t>& seen)
      : journal_(std::move(journal)), seen_(seen), disk_(journal_->start()) {}

  // Goes forward to just before the entry `point`.
  void MoveTo(Sequence point);
  const JournalPtr& journal() const { return journal_; }
  // Returns the disk just before the crash.
  const DiskState& disk() const { return disk_; }
  // Crashes the disk. Returns nothing if that state has been seen with the same promises.
  std::optional<CrashState> NewState(CrashPlan plan);
  // Has a state of this point count as not seen.
  void Forget(const CrashState& state) { seen_.erase(KeyOf(state)); }

  // Whether the plan leaves another state than a crash that loses nothing.
  bool Harms(const CrashPlan& plan) const {
    return ApplyCrash(disk_, plan).durable().Hash() != unharmed_;
  }

 private:
  uint64_t KeyOf(const CrashState& state) const {
    return Mix(state.hash, 2 * promises_ + (state.lied ? 1 : 0));
  }

  JournalPtr journal_;
  std::set<uint64_t>& seen_;
  DiskState disk_;
  uint64_t promises_ = 0;
  uint64_t unharmed_ = 0;  // the hash of the state in which nothing is lost
};

}  // namespace unplug::faults
