#include "faults/model/crash_walk.h"

namespace unplug::faults {

CrashState::CrashState(const DiskState& before, CrashPlan how)
    : plan(std::move(how)),
      disk(ApplyCrash(before, plan)),
      hash(disk.durable().Hash()),
      faults(FaultsOf(before, plan)) {
  if (plan.kind != CrashPlan::Kind::kPowerLoss) {
    hash = Mix(hash, disk.Cached().Hash());
  } else if ((faults & kHonestFaults) != faults) {
    lied = ApplyCrash(before, WithoutLies(before, plan)).durable().Hash() != hash;
    if (!lied) faults = faults & kHonestFaults;
  }
}

void CrashWalk::MoveTo(Sequence point) {
  UNPLUG_ASSERT(point >= disk_.next_sequence());
  for (Sequence next = disk_.next_sequence(); next < point; ++next)
    promises_ += journal_->At(next).kind == Entry::Kind::kPromise ? 1 : 0;
  journal_->Advance(disk_, point);
  // Hashed here once, and not in every crash state that holds a copy.
  disk_.durable().Hash();
  for (const Pending& operation : disk_.pending()) {
    for (const Block& block : operation.entry->blocks) block.hash();
  }
  unharmed_ = ApplyCrash(disk_, {}).durable().Hash();
}

std::optional<CrashState> CrashWalk::NewState(CrashPlan plan) {
  CrashState state(disk_, std::move(plan));
  if (state.hash == unharmed_) state.faults = {};
  if (!seen_.insert(KeyOf(state)).second) return std::nullopt;
  return state;
}

}  // namespace unplug::faults
