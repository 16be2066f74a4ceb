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

// Follows a journal, and draws one operation for each place and each kind of crash.
class PlaceSampler {
 public:
  // `first` is the journal's first entry. Earlier ones may be pending after a kill.
  PlaceSampler(Sequence first, FaultSet faults, const PlaceOfEntry& place_of, Random& random)
      : first_(first), faults_(faults), place_of_(place_of), random_(random) {}

  // Takes the disk at each point at which the power can fail, in rising order.
  void Visit(const DiskState& disk) {
    const Sequence point = disk.next_sequence();
    std::erase_if(unsynced_, [&](Choice* choice) {
      const Pending* operation = FindPending(disk, choice->crash.operation);
      if (operation == nullptr || operation->hold != Pending::Hold::kNone) return true;
      choice->crash.point = point;
      return false;
    });
    const std::vector<Pending>& pending = disk.pending();
    auto operation = std::ranges::lower_bound(
        pending, last_point_, {}, [](const Pending& one) { return one.entry->sequence; });
    for (; operation != pending.end(); ++operation) Offer(disk, *operation);
    last_point_ = point;
  }

  // `end` is that of the journal.
  std::vector<FloorCrash> Crashes(Sequence end) {
    std::vector<FloorCrash> crashes;
    for (const auto& [key, choice] : choices_) {
      FloorCrash& crash = crashes.emplace_back(choice.crash);
      if (crash.kind == Kind::kDropSyncs) crash.point = end;
    }
    // The places' own numbers may differ from run to run, and must not decide the order.
    std::ranges::sort(crashes, {}, [](const FloorCrash& crash) {
      return std::tuple(crash.operation, crash.kind, crash.fate);
    });
    random_.Shuffle(crashes);
    return crashes;
  }

 private:
  struct Choice {
    FloorCrash crash;
    uint64_t offers = 0;
  };

  void Offer(const DiskState& disk, const Pending& operation) {
    const Sequence entry = operation.entry->sequence;
    const uint64_t place = place_of_(entry);
    for (const auto& [kind, fate] : CrashesOf(disk.profile(), faults_, operation)) {
      Choice& choice = choices_[{place, kind, fate}];
      if (random_.Below(++choice.offers) != 0) continue;
      const Sequence point =
          kind == Kind::kKill ? std::max(entry + 1, first_) : disk.next_sequence();
      choice.crash = {kind, point, entry, fate, point};
      // An operation that is kept alone has the most to overtake at its first point. One that is
      // harmed has the most to be overtaken by at its last.
      if (kind == Kind::kHarmOnly) unsynced_.insert(&choice);
    }
  }

  Sequence first_;
  FaultSet faults_;
  const PlaceOfEntry& place_of_;
  Random& random_;
  std::map<std::tuple<uint64_t, Kind, Fate>, Choice> choices_;
  std::set<Choice*> unsynced_;  // whose last point has not come yet
  Sequence last_point_ = 0;
};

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
                                const std::vector<CrashPoint>& points, const PlaceOfEntry& place_of,
                                Random& random) {
  enum Turn : uint8_t { kAfterRiskyPromise, kOfPlace, kAtOtherPoint };
  const bool only_kills = faults == FaultSet{Fault::kKill};
  const Sequence end = journal.next_sequence();
  std::map<Turn, std::vector<FloorCrash>> turns;
  std::set<Sequence> in_order;
  for (const CrashPoint& point : points) {
    if (point.kill && only_kills) turns[kAtOtherPoint].push_back({Kind::kKill, point.sequence});
    if (point.kill) continue;
    in_order.insert(point.sequence);
    if (point.sequence != end)
      turns[point.follows_risky_promise ? kAfterRiskyPromise : kAtOtherPoint].push_back(
          {Kind::kLoseAll, point.sequence});
  }
  PlaceSampler sampler(journal.start().next_sequence(), faults, place_of, random);
  DiskState disk = journal.start();
  for (const Sequence point : in_order) {
    journal.Advance(disk, point);
    sampler.Visit(disk);
  }
  turns[kOfPlace] = sampler.Crashes(end);
  std::vector<FloorCrash> floor = InTurns(std::move(turns));
  if (!only_kills) floor.insert(floor.begin(), {{Kind::kLoseData, end}, {Kind::kLoseAll, end}});
  return floor;
}

}  // namespace unplug::faults
