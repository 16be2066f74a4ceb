#include "fuzz/core/possible_on.h"

#include <fmt/core.h>

#include <set>

#include "faults/fates.h"
#include "faults/plan_chooser.h"

namespace unplug::fuzz {
namespace {

using faults::CrashPlan;
using faults::Deviation;
using faults::Fate;

// With a `substitute`, each operation that can meet that fate does so. One that cannot keeps its
// own, or else is lost, or else is spared.
CrashPlan Translate(const faults::DiskState& before, const CrashPlan& plan, faults::FaultSet faults,
                    std::optional<Fate> substitute, faults::Random& random) {
  CrashPlan translated{plan.kind, {}, plan.damage};
  for (const Deviation& deviation : plan.deviations) {
    const faults::Pending* operation = FindPending(before, deviation.operation);
    if (operation == nullptr) continue;
    const auto draw = [&](Fate fate) {
      return IsEnabled(faults, *operation, fate)
                 ? DrawDeviation(before.profile(), *operation, fate, random)
                 : std::nullopt;
    };
    std::optional<Deviation> chosen = substitute ? draw(*substitute) : std::nullopt;
    if (!chosen && IsPossible(before.profile(), *operation, deviation)) chosen = deviation;
    if (!chosen) chosen = draw(Fate::kLost);
    if (chosen) translated.deviations.push_back(std::move(*chosen));
  }
  AddForcedLosses(before, translated);
  return translated;
}

}  // namespace

std::optional<CrashPlan> FindLikeCrash(const faults::DiskState& before, const CrashPlan& plan,
                                       faults::FaultSet faults, const FailsAlike& fails_alike,
                                       int draws) {
  std::vector<std::optional<Fate>> substitutes = {std::nullopt, Fate::kZeroed};
  for (int draw = 0; draw < draws; ++draw)
    substitutes.insert(substitutes.end(), {Fate::kTorn, Fate::kCut});
  faults::Random random(0);
  std::set<uint64_t> tried;
  for (const std::optional<Fate> substitute : substitutes) {
    CrashPlan like = Translate(before, plan, faults, substitute, random);
    if (Permits(before, like) && tried.insert(faults::Crash(before, like).Cached().Hash()).second &&
        fails_alike(before, like))
      return like;
  }
  return std::nullopt;
}

void ListFilesystems(const faults::Profile& own,
                     const std::function<bool(const faults::Profile&)>& is_possible,
                     Finding& finding) {
  finding.filesystems.clear();
  for (const faults::Profile& profile : faults::kProfiles) {
    if (&profile != &own && !is_possible(profile)) continue;
    finding.filesystems.emplace_back(profile.name);
    faults::Profile without_race = profile;
    without_race.rename_before_blocks = false;
    if (!profile.rename_before_data && !is_possible(without_race))
      finding.story.push_back(
          fmt::format("on {} this takes a narrow window: the rename starts to write the data, and "
                      "does not wait for it",
                      profile.name));
  }
}

}  // namespace unplug::fuzz
