#include "fuzz/search/crash_chain.h"

#include <fmt/format.h>

#include <set>

#include "faults/model/explorer.h"
#include "faults/model/fates.h"
#include "faults/model/plan_chooser.h"

namespace unplug::fuzz {
namespace {

using faults::CrashPlan;
using faults::DiskState;
using faults::Fate;

// Returns the plan for another disk. With a `substitute`, each operation that can meet that fate
// does so. One that cannot keeps its own, or else is lost, or else is spared.
CrashPlan Translate(const DiskState& before, const CrashPlan& plan, faults::FaultSet faults,
                    std::optional<Fate> substitute, faults::Random& random) {
  CrashPlan translated{plan.kind, {}, plan.damage};
  for (const faults::Harm& harm : plan.harms) {
    const faults::Pending* operation = FindPending(before, harm.operation);
    if (operation == nullptr) continue;
    const auto draw = [&](Fate fate) {
      return IsEnabled(faults, *operation, fate)
                 ? DrawHarm(before.profile(), *operation, fate, random)
                 : std::nullopt;
    };
    std::optional<faults::Harm> chosen = substitute ? draw(*substitute) : std::nullopt;
    if (!chosen && IsPossible(before.profile(), *operation, harm)) chosen = harm;
    if (!chosen) chosen = draw(Fate::kLost);
    if (chosen) translated.harms.push_back(std::move(*chosen));
  }
  AddForcedLosses(before, translated);
  return translated;
}

bool IsPossibleOn(const faults::Profile& profile, const CrashChain& chain, faults::FaultSet faults,
                  const FailsAlike& fails_alike) {
  constexpr int kDraws = 4;
  std::optional<DiskState> main_disk;
  for (const Crash& crash : chain) {
    // The chain does not tell all that the other disk has been through, so all that it held at the
    // start counts as durable. That can only shorten the list.
    const DiskState& start = crash.journal->start();
    DiskState disk = crash.occasion == 0 && main_disk
                         ? *main_disk
                         : DiskState(profile, start.Cached(), start.next_sequence());
    crash.journal->Advance(disk, crash.point);
    if (fails_alike && &crash == &chain.back())
      return FindLikeCrash(disk, crash.plan, faults, fails_alike, kDraws).has_value();
    // The next journal tells only what happened on the state that this crash really left.
    const uint64_t left = ApplyCrash(DiskBefore(crash), crash.plan).Cached().Hash();
    const auto leaves_same = [&](const DiskState& before, const CrashPlan& plan) {
      return ApplyCrash(before, plan).Cached().Hash() == left;
    };
    const std::optional<CrashPlan> like =
        FindLikeCrash(disk, crash.plan, faults, leaves_same, kDraws);
    if (!like) return false;
    if (crash.occasion == 0) main_disk = ApplyCrash(disk, *like);
  }
  return true;
}

}  // namespace

DiskState DiskBefore(const Crash& crash) {
  DiskState disk = crash.journal->start();
  crash.journal->Advance(disk, crash.point);
  return disk;
}

std::optional<CrashPlan> FindLikeCrash(const DiskState& before, const CrashPlan& plan,
                                       faults::FaultSet faults, const FailsAlike& fails_alike,
                                       int draws) {
  std::vector<std::optional<Fate>> substitutes = {std::nullopt, Fate::kZeroed};
  for (int draw = 0; draw < draws; ++draw)
    substitutes.insert(substitutes.end(), {Fate::kTorn, Fate::kCut});
  faults::Random random(0);
  std::set<uint64_t> tried;
  for (const std::optional<Fate> substitute : substitutes) {
    CrashPlan like = Translate(before, plan, faults, substitute, random);
    if (Permits(before, like) && tried.insert(ApplyCrash(before, like).Cached().Hash()).second &&
        fails_alike(before, like))
      return like;
  }
  return std::nullopt;
}

void ListFilesystems(const faults::Profile& own, const CrashChain& chain, faults::FaultSet faults,
                     const FailsAlike& fails_alike, Finding& finding) {
  std::vector<std::string> names;
  for (const faults::Profile& profile : faults::kProfiles) {
    if (&profile != &own && !IsPossibleOn(profile, chain, faults, fails_alike)) continue;
    names.emplace_back(profile.name);
    faults::Profile without_race = profile;
    without_race.rename_before_blocks = false;
    if (!profile.rename_before_data && !IsPossibleOn(without_race, chain, faults, fails_alike))
      finding.story.push_back(
          fmt::format("on {} this takes a narrow window: the rename starts to write the data, and "
                      "does not wait for it",
                      profile.name));
  }
  finding.filesystems = std::move(names);
}

Run WithPlannedCrashes(Run run, size_t lives, const CrashChain& chain) {
  run.lives.resize(lives);
  for (Life& life : run.lives) {
    life.crashes.clear();
    if (life.other_disk_crashes) life.other_disk_crashes->clear();
    life.aim.reset();
    life.crash_points = life.states_per_point = 0;
  }
  for (const Crash& crash : chain) {
    Life& life = run.lives[crash.life];
    if (crash.occasion > 0 && !life.other_disk_crashes) life.other_disk_crashes.emplace();
    if (crash.occasion == 0 && life.crashes.empty())
      life.aim = faults::SiteNear(*crash.journal, crash.point);
    (crash.occasion > 0 ? *life.other_disk_crashes : life.crashes)
        .push_back({crash.point, crash.plan, crash.occasion});
  }
  return run;
}

}  // namespace unplug::fuzz
