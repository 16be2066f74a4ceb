#include "faults/model/plan_chooser.h"

#include <algorithm>
#include <cmath>

#include "faults/model/dependencies.h"
#include "faults/model/fates.h"

namespace unplug::faults {
namespace {

constexpr size_t kPlansPerOperation = 5;
// Each hole in a run of unaligned writes costs a state a block of its own.
constexpr size_t kMaxOperationsInSubset = 4096;

template <typename Predicate>
CrashPlan LoseWhere(const DiskState& state, FaultSet faults, const Predicate& lost) {
  CrashPlan plan;
  for (size_t i = 0; i < state.pending().size(); ++i) {
    if (lost(i) && IsEnabled(faults, state.pending()[i], Fate::kLost))
      plan.harms.push_back({state.pending()[i].entry->sequence, Fate::kLost});
  }
  return plan;
}

class Chooser {
 public:
  Chooser(const DiskState& state, FaultSet faults, Random& random)
      : state_(state), pending_(state.pending()), faults_(faults), random_(random) {}

  // The plans around one operation, and the two extremes, by number.
  size_t systematic_count() const { return 2 + 3 * pending_.size(); }

  CrashPlan Systematic(size_t number) {
    if (number < 2) return LoseWhere(state_, faults_, [&](size_t) { return number == 1; });
    const size_t chosen = (number - 2) / 3;
    switch ((number - 2) % 3) {
      case 0:
        return KeepOnly(state_, faults_, pending_[chosen]);
      case 1:
        return LoseWhere(state_, faults_, [&](size_t index) { return index == chosen; });
      default:
        break;
    }
    CrashPlan plan;
    AddPartial(chosen, plan);
    return plan;
  }

  CrashPlan OfRank(size_t rank) {
    const size_t count = pending_.size();
    if (rank == 0)
      return LoseWhere(state_, faults_,
                       [&](size_t i) { return pending_[i].entry->kind == Entry::Kind::kWrite; });
    if (rank < kPlansOfFirstRank || count == 0) return Systematic(rank == 1 ? 0 : 1);
    // The latest first, and then in strides that are prime to any count.
    const size_t turn = (rank - kPlansOfFirstRank) / kPlansPerOperation;
    const size_t chosen = count - 1 - turn % count * 2'654'435'761 % count;
    const size_t way = (rank - kPlansOfFirstRank) % kPlansPerOperation;
    if (way == 1) return Systematic(2 + 3 * chosen + 2);
    if (turn >= count || way == 4) return RandomSubset();
    if (way == 2) return LoseWhere(state_, faults_, [&](size_t index) { return index >= chosen; });
    return Systematic(2 + 3 * chosen + (way == 0 ? 1 : 0));
  }

  // A large program has hundreds of operations pending, and the loss of any one shows little.
  CrashPlan Likely() {
    const uint64_t choice = random_.Below(7);
    if (choice == 6 && !pending_.empty()) return KeepOnly(state_, faults_, pending_.back());
    return choice < 2    ? Systematic(0)
           : choice == 2 ? Systematic(1)
           : choice == 3 ? OfRank(0)
                         : RandomSubset();
  }

  CrashPlan RandomSubset() {
    // By file as often as by operation: writeback tends to take a file's pages together.
    const bool by_file = random_.OneIn(2);
    const uint64_t salt = random_.Next();
    const uint64_t lost_in_eight = random_.Between(1, 7);
    const uint64_t partial_odds = random_.Pick(std::array{0, 2, 8});
    const size_t count = std::min(pending_.size(), kMaxOperationsInSubset);
    const size_t first = count < pending_.size() ? random_.Below(pending_.size() - count + 1) : 0;
    CrashPlan plan;
    for (size_t i = first; i < first + count; ++i) {
      const Entry& entry = *pending_[i].entry;
      const bool with_file = by_file && entry.changes_data();
      const uint64_t draw =
          with_file ? Mix(salt, static_cast<uint64_t>(entry.inode)) : random_.Next();
      if (draw % 8 < lost_in_eight && IsEnabled(faults_, pending_[i], Fate::kLost)) {
        plan.harms.push_back({entry.sequence, Fate::kLost});
      } else if (random_.OneIn(partial_odds)) {
        AddPartial(i, plan);
      }
    }
    return plan;
  }

  CrashPlan Kill() {
    const bool fsync_failed = std::ranges::any_of(pending_, &Pending::fsync_failed);
    const bool evict =
        fsync_failed && (!state_.profile().failed_data_stays_cached || random_.OneIn(3));
    return {evict ? CrashPlan::Kind::kKillAndEvict : CrashPlan::Kind::kKill};
  }

  std::optional<Damage> DrawDamage() {
    const bool chop = faults_.Has(Fault::kChop) && (!faults_.Has(Fault::kRot) || random_.OneIn(2));
    if (!chop && !pending_.empty() && random_.OneIn(4)) {
      const Entry& write = *random_.Pick(pending_).entry;
      if (write.length > 0)
        return Damage{Damage::Kind::kTearSector, write.inode,
                      write.offset + random_.Below(write.length)};
    }
    std::vector<Inode> files = state_.durable().Files();
    std::erase_if(files, [&](Inode file) { return LengthOf(file) == 0; });
    if (files.empty()) return std::nullopt;
    const Inode file = random_.Pick(files);
    constexpr std::array kRots = {Damage::Kind::kFlipBit, Damage::Kind::kScramble,
                                  Damage::Kind::kZeroSector, Damage::Kind::kMisplace};
    const Damage::Kind kind = chop ? Damage::Kind::kChop : random_.Pick(kRots);
    // A cut between two pages leaves no page that fails its checksum.
    const uint64_t unit =
        chop ? random_.Pick(std::array<uint64_t, 4>{1, 1, kBlockBytes, 4 * kBlockBytes}) : 1;
    return Damage{kind, file, random_.Below(LengthOf(file)) / unit * unit};
  }

  void AddPartial(size_t index, CrashPlan& plan) {
    std::vector<Fate> fates = {Fate::kTorn, Fate::kCut, Fate::kZeroed};
    // One piece of garbage weakens the verdict on the whole state, so it is kept rare.
    if (random_.OneIn(4) || (faults_ & kHonestFaults).empty()) fates.push_back(Fate::kGarbage);
    if (pending_[index].is_append()) fates.push_back(Fate::kTornAndCut);
    if (pending_[index].stale_tail) fates.push_back(Fate::kStale);
    random_.Shuffle(fates);
    for (const Fate fate : fates) {
      if (!IsEnabled(faults_, pending_[index], fate)) continue;
      if (auto harm = DrawHarm(state_.profile(), pending_[index], fate, random_)) {
        plan.harms.push_back(std::move(*harm));
        return;
      }
    }
  }

 private:
  uint64_t LengthOf(Inode file) const { return state_.durable().Get(file).content.length(); }

  const DiskState& state_;
  const std::vector<Pending>& pending_;
  const FaultSet faults_;
  Random& random_;
};

std::vector<CrashPlan> SamplePowerLosses(Chooser& chooser, size_t count, Random& random) {
  std::vector<CrashPlan> plans;
  const size_t systematic = chooser.systematic_count();
  while (plans.size() < count) {
    if (systematic <= count) {
      plans.push_back(plans.size() < systematic ? chooser.Systematic(plans.size())
                                                : chooser.RandomSubset());
    } else if (random.OneIn(3)) {
      plans.push_back(chooser.RandomSubset());
    } else {
      plans.push_back(chooser.Systematic(random.Below(random.OneIn(3) ? 2 : systematic)));
    }
  }
  return plans;
}

}  // namespace

// A dropped sync matters only if something that it covered can then be lost.
bool IsEnabled(FaultSet faults, const Pending& operation, Fate fate) {
  if (operation.hold != Pending::Hold::kNone || operation.entry->ignored) return false;
  if (fate == Fate::kTornAndCut && !faults.Has(Fault::kTruncate)) return false;
  return faults.Has(FaultOf(fate)) ||
         (fate == Fate::kLost && (operation.sync_dropped || operation.fsync_failed));
}

CrashPlan LoseAll(const DiskState& state, FaultSet faults) {
  CrashPlan plan = LoseWhere(state, faults, [](size_t) { return true; });
  AddForcedLosses(state, plan);
  return plan;
}

CrashPlan KeepOnly(const DiskState& state, FaultSet faults, const Pending& operation) {
  const std::vector<Pending>& pending = state.pending();
  const auto chosen = static_cast<size_t>(&operation - pending.data());
  std::vector<bool> kept(pending.size());
  LaterOperations later(state.profile());
  for (size_t i = chosen + 1; i-- > 0;) {
    kept[i] = i == chosen || later.AnyRequires(pending[i]) || later.AnyRequiresLengthOf(pending[i]);
    if (kept[i]) later.Add(pending[i]);
  }
  CrashPlan plan = LoseWhere(state, faults, [&](size_t index) { return !kept[index]; });
  AddForcedLosses(state, plan);
  return plan;
}

std::optional<std::vector<CrashPlan>> AllPowerLosses(const DiskState& state, FaultSet faults,
                                                     size_t limit) {
  std::vector<CrashPlan> plans(1);
  for (const Pending& operation : state.pending()) {
    const size_t with_it_whole = plans.size();
    for (const Fate fate : kFates) {
      if (!IsEnabled(faults, operation, fate)) continue;
      const auto harms = ListHarms(state.profile(), operation, fate, limit);
      if (!harms || plans.size() + harms->size() * with_it_whole > limit) return std::nullopt;
      for (const Harm& harm : *harms) {
        for (size_t i = 0; i < with_it_whole; ++i) {
          plans.push_back(plans[i]);
          plans.back().harms.push_back(harm);
        }
      }
    }
  }
  for (CrashPlan& plan : plans) AddForcedLosses(state, plan);
  return plans;
}

double Log2Sum(double one, double other) {
  const auto [low, high] = std::minmax(one, other);
  return high + std::log2(1 + std::exp2(low - high));
}

double Log2PowerLosses(const DiskState& state, FaultSet faults) {
  double all = 0;
  for (const Pending& operation : state.pending()) {
    double ways = 0;
    for (const Fate fate : kFates) {
      if (IsEnabled(faults, operation, fate))
        ways = Log2Sum(ways, Log2Harms(state.profile(), operation, fate));
    }
    all += ways;
  }
  return all;
}

CrashPlan PlanOfRank(const DiskState& state, FaultSet faults, size_t rank, Random& random) {
  CrashPlan plan = Chooser(state, faults, random).OfRank(rank);
  AddForcedLosses(state, plan);
  return plan;
}

size_t LikelyPlanCount(const DiskState& state) {
  return kPlansOfFirstRank + kPlansPerOperation * state.pending().size();
}

std::optional<CrashPlan> TearLatest(const DiskState& state, FaultSet faults, Random& random) {
  if (state.pending().empty()) return std::nullopt;
  const Pending& latest = state.pending().back();
  if (latest.entry->sequence + 1 != state.next_sequence() || latest.is_append() ||
      !IsEnabled(faults, latest, Fate::kTorn))
    return std::nullopt;
  std::optional<Harm> harm = DrawHarm(state.profile(), latest, Fate::kTorn, random);
  if (!harm) return std::nullopt;
  CrashPlan plan{.harms = {std::move(*harm)}};
  AddForcedLosses(state, plan);
  return plan;
}

CrashPlan DrawPowerLoss(const DiskState& state, FaultSet faults, Random& random) {
  Chooser chooser(state, faults, random);
  // Among many operations, the harm to a single one seldom shows anything.
  constexpr size_t kFewOperations = 16;
  const size_t count = state.pending().size();
  const uint64_t choice = random.Below(8);
  CrashPlan plan;
  if (choice < 2 || count == 0) {
    plan = choice == 0 ? chooser.OfRank(0) : chooser.Systematic(1);
  } else if (choice == 2) {
    plan = chooser.Systematic(random.Below(chooser.systematic_count()));
  } else if (choice < 5 && count <= kFewOperations) {
    chooser.AddPartial(random.Below(count), plan);
  } else {
    plan = chooser.RandomSubset();
  }
  AddForcedLosses(state, plan);
  return plan;
}

CrashPlan DrawDamage(const DiskState& state, FaultSet faults, Random& random) {
  return {.damage = Chooser(state, faults, random).DrawDamage()};
}

std::vector<CrashPlan> ChoosePlans(const DiskState& state, FaultSet faults, size_t count,
                                   Random& random, bool is_frugal) {
  Chooser chooser(state, faults, random);
  std::vector<CrashPlan> plans;
  if (auto all = AllPowerLosses(state, faults, count)) {
    plans = std::move(*all);
  } else {
    if (!is_frugal) plans = SamplePowerLosses(chooser, count, random);
    while (plans.size() < count) plans.push_back(chooser.Likely());
    for (CrashPlan& plan : plans) AddForcedLosses(state, plan);
  }
  const size_t per_kill = is_frugal ? 6 : 3;
  // Most damage is refused at once, at little cost, and it takes many tries to find one that is
  // not.
  const size_t per_damage = is_frugal ? 8 : 2;
  if (faults.Has(Fault::kKill) && random.Below(per_kill) < count) plans.push_back(chooser.Kill());
  if (faults.Has(Fault::kChop) || faults.Has(Fault::kRot)) {
    for (size_t i = (count + random.Below(per_damage)) / per_damage; i > 0; --i) {
      plans.push_back({.damage = chooser.DrawDamage()});
    }
  }
  return plans;
}

}  // namespace unplug::faults
