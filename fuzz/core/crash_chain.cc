#include "fuzz/core/crash_chain.h"

#include "faults/explorer.h"

namespace unplug::fuzz {

using faults::DiskState;

std::optional<DiskState> DiskBefore(const CrashChain& chain, size_t index,
                                    const faults::Profile& profile) {
  // Nothing is pending at the very start, so the profile can change freely.
  DiskState own = chain.at(0).journal->start();
  DiskState disk(profile, own.durable(), own.next_sequence());
  for (size_t i = 0;; ++i) {
    chain[i].journal->Advance(disk, chain[i].point);
    if (i == index) return disk;
    if (!Permits(disk, chain[i].plan)) return std::nullopt;
    disk = faults::Crash(disk, chain[i].plan);
    if (&profile == &own.profile()) continue;
    // The next journal tells only what happened on the state that this crash really left.
    chain[i].journal->Advance(own, chain[i].point);
    own = faults::Crash(own, chain[i].plan);
    if (own.Cached().Hash() != disk.Cached().Hash()) return std::nullopt;
  }
}

bool IsPossibleOn(const faults::Profile& profile, const CrashChain& chain, faults::FaultSet faults,
                  const FailsAlike& fails_alike) {
  if (chain.empty()) return true;
  const std::optional<DiskState> before = DiskBefore(chain, chain.size() - 1, profile);
  return before && FindLikeCrash(*before, chain.back().plan, faults, fails_alike);
}

FailsAlike LeavesSameState(const CrashChain& chain) {
  if (chain.empty()) return {};
  const DiskState own =
      DiskBefore(chain, chain.size() - 1, chain[0].journal->start().profile()).value();
  return [hash = faults::Crash(own, chain.back().plan).Cached().Hash()](const DiskState& before,
                                                                const faults::CrashPlan& plan) {
    return faults::Crash(before, plan).Cached().Hash() == hash;
  };
}

std::vector<StoryLine> DescribeCrash(const CrashChain& chain, size_t index,
                                     const faults::Profile& profile) {
  std::vector<StoryLine> lines;
  const std::optional<DiskState> before = DiskBefore(chain, index, profile);
  if (!before) return lines;
  const Link& link = chain[index];
  for (std::string& text : Describe(*before, link.plan)) {
    StoryLine line{lines.empty() ? StoryLine::Kind::kCrash : StoryLine::Kind::kHarm,
                   std::move(text)};
    if (lines.empty()) {
      line.entry = link.point;
    } else if (lines.size() <= link.plan.deviations.size()) {
      const faults::Deviation& deviation = link.plan.deviations[lines.size() - 1];
      line.entry = deviation.operation;
      line.in_part = deviation.fate != faults::Fate::kLost;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

Run WithPlannedCrashes(Run run, size_t lives, const CrashChain& chain) {
  run.lives.resize(lives);
  for (Life& life : run.lives) {
    life.crashes.clear();
    life.aim.reset();
    life.crash_points = life.states_per_point = 0;
  }
  for (const Link& link : chain) {
    Life& life = run.lives[link.life];
    if (life.crashes.empty()) life.aim = faults::SiteNear(*link.journal, link.point);
    life.crashes.push_back({link.point, link.plan});
  }
  return run;
}

}  // namespace unplug::fuzz
