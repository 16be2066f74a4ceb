#include "fuzz/targets/program/court.h"

#include <fmt/core.h>

#include "fuzz/targets/program/name_patterns.h"

namespace unplug::fuzz {

Scene SceneOf(const faults::CrashState& state) {
  const std::vector<faults::Deviation>& deviations = state.plan.deviations;
  return {state.disk.Cached(), state.point(),
          deviations.empty() ? state.point() : deviations[0].operation, state.lied};
}

Court::Court(const faults::Recording& recording, const Scenario& scenario, Clerk& clerk)
    : recording_(recording),
      scenario_(scenario),
      clerk_(clerk),
      history_(recording),
      judge_(MakeJudge(scenario, history_, clerk)),
      patterns_(NamePatterns(recording, history_.At(recording.journal.next_sequence()), scenario)),
      disk_(recording.journal.start()) {}

const faults::DiskState& Court::DiskBefore(const Incident& incident) {
  if (disk_.next_sequence() > incident.point || dropped_from_ != incident.dropped_from)
    disk_ = recording_.journal.start();
  dropped_from_ = incident.dropped_from;
  recording_.journal.Advance(disk_, incident.point, dropped_from_);
  return disk_;
}

Scene Court::SceneOf(const Incident& incident) {
  return fuzz::SceneOf(faults::CrashState(DiskBefore(incident), incident.plan));
}

faults::CrashPlan Court::SpareIgnored(const faults::DiskState& before, faults::CrashPlan plan) {
  const auto is_ignored = [&](const faults::Deviation& deviation) {
    return FindPending(before, deviation.operation)->entry->ignored;
  };
  if (std::erase_if(plan.deviations, is_ignored) > 0) AddForcedLosses(before, plan);
  return plan;
}

std::optional<faults::Failure> Court::Try(const Incident& incident) {
  if (!Permits(DiskBefore(incident), incident.plan)) return std::nullopt;
  return judge_->Rule(SceneOf(incident)).failure;
}

std::string Court::PatternOf(faults::Inode inode) const {
  const auto found = patterns_.find(inode);
  return found == patterns_.end() ? "a file with no name" : found->second;
}

std::string Court::SignatureOf(faults::Sequence entry) const {
  using Kind = faults::Entry::Kind;
  const faults::Entry& made = recording_.journal.At(entry);
  if (made.kind == Kind::kPromise)
    return recording_.origins[entry].call == faults::kExitCall ? "exit" : "line";
  // By Entry::Kind.
  constexpr std::array kWords = {"overwrite", "resize",    "creation", "link",
                                 "removal",   "rename",    "sync",     "",
                                 "mode",      "attribute", "time",     "reservation"};
  const bool appends =
      made.kind == Kind::kWrite && made.file_length_after > made.file_length_before;
  return fmt::format("{} of {}", appends ? "append" : kWords.at(static_cast<size_t>(made.kind)),
                     PatternOf(made.inode));
}

}  // namespace unplug::fuzz
