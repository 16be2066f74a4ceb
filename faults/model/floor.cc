#include "faults/model/floor.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "faults/model/fates.h"
#include "faults/model/plan_chooser.h"

namespace unplug::faults {
namespace {

using Kind = FloorCrash::Kind;

// What the second rule does to an operation like this one.
std::vector<std::pair<Kind, Fate>> CrashesOf(const Profile& profile, FaultSet faults,
                                             const Pending& operation) {
  std::vector<std::pair<Kind, Fate>> crashes;
  if (operation.entry->ignored) return crashes;
  for (const Fate fate :
       {Fate::kLost, Fate::kTorn, Fate::kCut, Fate::kZeroed, Fate::kStale, Fate::kGarbage}) {
    if (IsEnabled(faults, operation, fate) && Applies(profile, operation, fate))
      crashes.emplace_back(Kind::kHarmOnly, fate);
  }
  const bool writes = operation.entry->kind == Entry::Kind::kWrite;
  for (const auto& [kind, applies] :
       {std::pair(Kind::kKeepOnly, faults.Has(Fault::kLose)),
        std::pair(Kind::kKill, faults.Has(Fault::kKill) && !operation.entry->mapped),
        std::pair(Kind::kChop, faults.Has(Fault::kChop) && writes),
        std::pair(Kind::kRot, faults.Has(Fault::kRot) && writes),
        std::pair(Kind::kDropSyncs, faults.Has(Fault::kDropFsync))}) {
    if (applies) crashes.emplace_back(kind, Fate{});
  }
  return crashes;
}

// Follows a journal, and draws one operation for each place and each kind of crash. It draws among
// the operations of that place's likeliest phase.
class PlaceSampler {
 public:
  // `first_point` is that of the earliest crash. Earlier entries may be pending then.
  PlaceSampler(const Journal& journal, Sequence first_point, FaultSet faults, const Places& places,
               Random& random)
      : journal_(journal),
        first_point_(first_point),
        faults_(faults),
        places_(places),
        random_(random) {}

  // Takes the disk at each point at which the power can fail, in rising order.
  void Visit(const DiskState& disk, Phase phase) {
    const Sequence point = disk.next_sequence();
    std::erase_if(unsynced_, [&](Choice* choice) {
      const Pending* operation = FindPending(disk, choice->crash.operation);
      if (operation == nullptr || operation->hold != Pending::Hold::kNone) return true;
      choice->crash.point = point;
      // To outlive a promise makes it one step likelier.
      if (phase == Phase::kAfterPromise)
        choice->crash.likeness.phase = static_cast<Phase>(static_cast<int>(choice->phase) - 1);
      return false;
    });
    const std::vector<Pending>& pending = disk.pending();
    auto operation = std::ranges::lower_bound(
        pending, last_point_, {}, [](const Pending& one) { return one.entry->sequence; });
    // What is new came after the latest promise, and so cannot have outlived it.
    for (; operation != pending.end(); ++operation)
      Offer(disk, *operation, std::max(phase, Phase::kWork));
    last_point_ = point;
  }

  std::vector<FloorCrash> Crashes() const {
    std::vector<FloorCrash> crashes;
    for (const auto& [key, choice] : choices_) {
      FloorCrash& crash = crashes.emplace_back(choice.crash);
      crash.likeness.stands_for = choice.offers;
      if (crash.kind == Kind::kDropSyncs) crash.point = journal_.next_sequence();
    }
    // The places' own numbers may differ from run to run, and must not decide the order.
    std::ranges::sort(crashes, {}, [](const FloorCrash& crash) {
      return std::tuple(crash.operation, crash.kind, crash.fate);
    });
    return crashes;
  }

 private:
  struct Choice {
    FloorCrash crash;
    uint64_t offers = 0;
    Phase phase = Phase::kStartUp;  // the likeliest of those
    uint64_t offers_in_phase = 0;
  };

  void Offer(const DiskState& disk, const Pending& operation, Phase phase) {
    const Sequence entry = operation.entry->sequence;
    const uint64_t place = places_.Of(*operation.entry);
    for (const auto& [kind, fate] : CrashesOf(disk.profile(), faults_, operation)) {
      Choice& choice = choices_[{place, kind, fate}];
      ++choice.offers;
      if (phase < choice.phase) choice.offers_in_phase = 0;
      choice.phase = std::min(choice.phase, phase);
      if (phase > choice.phase || random_.Below(++choice.offers_in_phase) != 0) continue;
      const Sequence point =
          kind == Kind::kKill ? std::max(entry + 1, first_point_) : disk.next_sequence();
      const Likeness likeness{
          .group = Mix(Mix(place, static_cast<uint64_t>(kind)), static_cast<uint64_t>(fate)),
          .lane = places_.kind_of_file(operation.entry->inode),
          .phase = phase};
      choice.crash = {kind, point, entry, fate, point, likeness};
      // An operation that is kept alone has the most to overtake at its first point. One that is
      // harmed has the most to be overtaken by at its last.
      if (kind == Kind::kHarmOnly) unsynced_.insert(&choice);
    }
  }

  const Journal& journal_;
  Sequence first_point_;
  FaultSet faults_;
  const Places& places_;
  Random& random_;
  std::map<std::tuple<uint64_t, Kind, Fate>, Choice> choices_;
  std::set<Choice*> unsynced_;  // whose last point has not come yet
  Sequence last_point_ = 0;
};

// Marks the crashes whose states no real file system can leave. One crash speaks for its group.
void MarkOnlyPosix(const Journal& journal, FaultSet faults, std::vector<FloorCrash>& crashes) {
  const DiskState& start = journal.start();
  if (start.profile().name != kPosix.name || !start.pending().empty()) return;
  std::map<uint64_t, bool> is_only_posix;
  std::multimap<Sequence, const FloorCrash*> by_point;
  for (const FloorCrash& crash : crashes) {
    if (is_only_posix.emplace(crash.likeness.group, false).second)
      by_point.emplace(crash.point, &crash);
  }
  std::vector<DiskState> disks;
  disks.reserve(kProfiles.size());
  for (const Profile& profile : kProfiles)
    disks.emplace_back(profile, start.durable(), start.next_sequence());
  // Marks are only a guess, and not worth a long walk of a disk with much that is pending.
  constexpr uint64_t kMostWork = 20'000'000;
  uint64_t work = 0;
  Random random(0);
  for (const auto& [point, crash] : by_point) {
    const Sequence steps = point - disks[0].next_sequence();
    journal.Advance(disks[0], point);
    work += (steps + 1) * disks[0].pending().size();
    if (work > kMostWork) break;
    const std::optional<CrashPlan> plan = crash->PlanFor(disks[0], faults, random);
    is_only_posix[crash->likeness.group] =
        plan && std::ranges::none_of(std::span(disks).subspan(1), [&](DiskState& real) {
          journal.Advance(real, crash->point);
          return Permits(real, *plan);
        });
  }
  for (FloorCrash& crash : crashes)
    crash.likeness.is_only_posix = is_only_posix.at(crash.likeness.group);
}

}  // namespace

std::optional<CrashPlan> FloorCrash::PlanFor(const DiskState& disk, FaultSet faults,
                                             Random& random) const {
  if (kind == Kind::kLoseData) return PlanOfRank(disk, faults, 0, random);
  if (kind == Kind::kLoseAll) return LoseAll(disk, faults);
  if (kind == Kind::kKill) return CrashPlan{CrashPlan::Kind::kKill};
  const Pending* pending = FindPending(disk, operation);
  if (pending == nullptr) return std::nullopt;
  if (kind == Kind::kKeepOnly) return KeepOnly(disk, faults, *pending);
  const Entry& entry = *pending->entry;
  if (kind == Kind::kChop || kind == Kind::kRot) {
    return CrashPlan{.damage =
                         Damage{kind == Kind::kChop ? Damage::Kind::kChop : Damage::Kind::kScramble,
                                entry.inode, entry.offset + random.Below(entry.length)}};
  }
  std::optional<Harm> harm = DrawHarm(disk.profile(), *pending, fate, random);
  if (!harm) return std::nullopt;
  CrashPlan plan{.harms = {std::move(*harm)}};
  AddForcedLosses(disk, plan);
  return plan;
}

std::vector<FloorCrash> FloorOf(const Journal& journal, FaultSet faults,
                                const std::vector<CrashPoint>& points, const Places& places,
                                Random& random) {
  const bool only_kills = faults == FaultSet{Fault::kKill};
  const Sequence end = journal.next_sequence();
  std::vector<FloorCrash> floor;
  PlaceSampler sampler(journal, points.empty() ? end : points[0].sequence, faults, places, random);
  DiskState disk = journal.start();
  for (const CrashPoint& point : points) {
    if (point.kill ? only_kills : point.sequence != end)
      floor.push_back({.kind = point.kill ? Kind::kKill : Kind::kLoseAll,
                       .point = point.sequence,
                       .likeness = point.likeness});
    if (point.kill) continue;
    journal.Advance(disk, point.sequence);
    sampler.Visit(disk, point.likeness.phase);
  }
  std::ranges::copy(sampler.Crashes(), std::back_inserter(floor));
  MarkOnlyPosix(journal, faults, floor);
  floor = InOrderOfLikeness(floor, random);
  if (!only_kills) floor.insert(floor.begin(), {{Kind::kLoseData, end}, {Kind::kLoseAll, end}});
  return floor;
}

}  // namespace unplug::faults
