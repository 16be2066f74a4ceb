#include "fuzz/search/crash_checker.h"

namespace unplug::fuzz {

const faults::DiskState& CrashChecker::DiskBefore(const Crash& crash) {
  if (journal_ != crash.journal || disk_->next_sequence() > crash.point)
    disk_ = crash.journal->start();
  journal_ = crash.journal;
  journal_->Advance(*disk_, crash.point);
  return *disk_;
}

CheckedState CrashChecker::StateOf(const Defect& defect) {
  return CheckedState::Of({DiskBefore(defect.crash), defect.crash.plan}, defect.thorough);
}

bool CrashChecker::AreAlike(const faults::Failure& one, const faults::Failure& other) const {
  return judge().traits().gives_symptoms ? one.kind == other.kind : IdOf(one) == IdOf(other);
}

std::optional<faults::Failure> CrashChecker::FailsAlike(const Defect& defect,
                                                        const faults::DiskState& before,
                                                        const faults::CrashPlan& plan) const {
  std::optional<faults::Failure> failure =
      judge()
          .Check(CheckedState::Of({before, SpareIgnored(before, plan)}, defect.thorough))
          .failure;
  return failure && AreAlike(*failure, defect.failure) ? failure : std::nullopt;
}

faults::CrashPlan Spare(const faults::DiskState& before, faults::CrashPlan plan,
                        const std::function<bool(const faults::Entry&)>& spares) {
  const auto is_spared = [&](const faults::Harm& harm) {
    return spares(*FindPending(before, harm.operation)->entry);
  };
  if (std::erase_if(plan.harms, is_spared) > 0) AddForcedLosses(before, plan);
  return plan;
}

faults::CrashPlan SpareIgnored(const faults::DiskState& before, faults::CrashPlan plan) {
  return Spare(before, std::move(plan), [](const faults::Entry& entry) { return entry.ignored; });
}

}  // namespace unplug::fuzz
