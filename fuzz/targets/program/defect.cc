#include "fuzz/targets/program/defect.h"

#include <fmt/core.h>

#include "fuzz/core/plan_shrinker.h"

namespace unplug::fuzz {
namespace {

using faults::Deviation;
using faults::Sequence;

// For a hang, each try at which takes the whole timeout.
constexpr Seconds kLongestShrinking{60};
constexpr size_t kMaxDeviationsToSimplify = 16;

std::string CauseOf(Court& court, const Defect& defect) {
  const Incident& incident = defect.incident;
  if (incident.plan.damage) return "damage to " + court.PatternOf(incident.plan.damage->inode);
  const std::optional<Sequence> last = defect.overtaker();
  if (incident.plan.deviations.empty())
    return last ? "a stop after " + court.SignatureOf(*last) : "the start";
  const Sequence harmed = incident.plan.deviations[0].operation;
  return fmt::format(
      "{}{}, before {}", court.SignatureOf(harmed),
      FindPending(court.DiskBefore(incident), harmed)->stranded ? " whose sync failed" : "",
      last ? court.SignatureOf(*last) : "nothing");
}

class DefectShrinker {
 public:
  DefectShrinker(Court& court, Defect defect) : court_(court), best_(std::move(defect)) {}

  Defect Run() {
    try {
      for (bool smaller = true; smaller;) {
        const auto before = std::pair(best_.incident.point, deviations().size());
        DropDeviations();
        MoveEarlier();
        SimplifyFates();
        smaller = before != std::pair(best_.incident.point, deviations().size());
      }
    } catch (const OutOfTime&) {
      best_.cut_short = true;
    }
    best_.failure.cause += "; " + CauseOf(court_, best_);
    return std::move(best_);
  }

 private:
  const std::vector<Deviation>& deviations() const { return best_.incident.plan.deviations; }

  bool Keep(Incident candidate) {
    if (best_.failure.kind == kHang && watch_.elapsed() > kLongestShrinking) return false;
    const faults::DiskState& before = court_.DiskBefore(candidate);
    if (!PermitsEach(before, candidate.plan)) return false;
    candidate.plan = Court::SpareIgnored(before, candidate.plan);
    std::optional<faults::Failure> failure = court_.Try(candidate);
    if (!failure || failure->kind != best_.failure.kind) return false;
    best_.incident = candidate;
    best_.failure = std::move(*failure);
    return true;
  }

  // A loss at the end of a file needs no writes out of order, so more disks can show it.
  void DropDeviations() {
    Incident incident = best_.incident;
    ShrinkPlan(court_.DiskBefore(incident), incident.plan, Favour::kLate,
               [&](const faults::CrashPlan& plan) {
                 return Keep({incident.point, plan, incident.dropped_from});
               });
  }

  bool KeepAt(Sequence point) {
    // The order of stores through a mapping is not known, so only a loss can part them.
    const bool loses = best_.incident.plan.kind == faults::CrashPlan::Kind::kPowerLoss &&
                       court_.scenario().faults.Has(faults::Fault::kLose);
    while (!loses && point < best_.incident.point && court_.recording().journal.At(point).mapped)
      ++point;
    Incident candidate = best_.incident;
    candidate.point = point;
    std::erase_if(candidate.plan.deviations,
                  [&](const Deviation& deviation) { return deviation.operation >= point; });
    return point < best_.incident.point && Keep(candidate);
  }

  // Goes back in growing steps, and so stays within the stretch of points at which this failure
  // shows. A jump to the middle could land on another bug, and hide this one.
  void MoveEarlier() {
    History& history = court_.history();
    Sequence low = deviations().empty() ? history.MomentOf(history.LastBefore(best_.incident.point))
                                        : deviations()[0].operation;
    for (Sequence step = 1; low < best_.incident.point;) {
      const Sequence point =
          best_.incident.point - std::min(step, (best_.incident.point - low + 1) / 2);
      if (KeepAt(point)) {
        step *= 2;
      } else {
        low = point + 1;
      }
    }
  }

  void SimplifyFates() {
    if (!court_.scenario().faults.Has(faults::Fault::kLose)) return;
    for (size_t index = 0; index < std::min(deviations().size(), kMaxDeviationsToSimplify);
         ++index) {
      if (deviations()[index].fate == faults::Fate::kLost) continue;
      Incident candidate = best_.incident;
      candidate.plan.deviations[index] = {deviations()[index].operation, faults::Fate::kLost};
      Keep(candidate);
    }
  }

  Court& court_;
  Defect best_;
  Stopwatch watch_;
};

}  // namespace

std::optional<Sequence> Defect::overtaker() const {
  const std::vector<Deviation>& deviations = incident.plan.deviations;
  if (incident.point == 0 || incident.plan.damage ||
      (!deviations.empty() && deviations.back().operation + 1 == incident.point))
    return std::nullopt;
  return incident.point - 1;
}

Defect Shrink(Court& court, Defect defect) {
  return DefectShrinker(court, std::move(defect)).Run();
}

}  // namespace unplug::fuzz
