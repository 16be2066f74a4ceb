#include "faults/explorer.h"

#include <algorithm>
#include <map>
#include <set>

#include "faults/plan_chooser.h"

namespace unplug::faults {
namespace {

std::set<Sequence> ChoosePoints(const Journal& journal, const ExploreOptions& options,
                                Random& random) {
  const Sequence last = std::min(options.last_point, journal.next_sequence());
  // Just before a barrier the most is at stake; just after a promise, the most is owed.
  std::map<std::string_view, std::vector<Sequence>> by_site;
  std::set<Sequence> all = {last};
  for (const EntryPtr& entry : journal.entries()) {
    if (entry->sequence >= last) break;
    if (entry->sequence < options.first_point) continue;
    if (entry->kind == Entry::Kind::kSync) {
      all.insert(by_site[entry->text].emplace_back(entry->sequence));
    } else if (entry->kind == Entry::Kind::kPromise) {
      all.insert(by_site[""].emplace_back(entry->sequence + 1));
    }
  }
  if (all.size() <= options.points) return all;

  std::vector<const std::vector<Sequence>*> sites;
  sites.reserve(by_site.size());
  for (const auto& [site, points] : by_site) sites.push_back(&points);
  const std::vector<Sequence> evenly(all.begin(), all.end());
  std::set<Sequence> chosen;
  if (const auto aimed = options.aim ? by_site.find(*options.aim) : by_site.end();
      aimed != by_site.end()) {
    const std::vector<Sequence>& points = aimed->second;
    for (size_t at = points.size(); at-- > 0 && 2 * chosen.size() < options.points;) {
      if (!random.OneIn(3)) chosen.insert(points[at]);
    }
  }
  if (chosen.size() < options.points && (options.points > 2 || random.OneIn(4)))
    chosen.insert(last);
  while (chosen.size() < options.points) {
    const Sequence point = random.Pick(random.OneIn(2) ? evenly : *random.Pick(sites));
    // Now and then a little later: past the barrier, with new work in flight.
    chosen.insert(std::min(last, point + (random.OneIn(4) ? random.Between(1, 8) : 0)));
  }
  return chosen;
}

// Moves rot into the latest write to one of the files that were written last. That is a small part
// of a disk, and the part in which recovery must tell damage from a crash.
void AimAtLateWrite(const Journal& journal, Sequence point, Random& random, Damage& damage) {
  constexpr size_t kMaxFiles = 3;
  if (damage.kind == Damage::Kind::kChop || damage.kind == Damage::Kind::kTearSector) return;
  std::set<Inode> files;
  for (const size_t wanted = random.Between(1, kMaxFiles);
       files.size() < wanted && point-- > journal.start().next_sequence();) {
    const Entry& entry = journal.At(point);
    if (entry.kind == Entry::Kind::kWrite && entry.length > 0 && files.insert(entry.inode).second)
      damage = {damage.kind, entry.inode, entry.offset + random.Below(entry.length)};
  }
}

}  // namespace

std::optional<std::string> SiteNear(const Journal& journal, Sequence point) {
  const std::vector<EntryPtr>& entries = journal.entries();
  const size_t first = point - journal.start().next_sequence();
  if (first > 0 && entries[first - 1]->kind == Entry::Kind::kPromise) return "";
  for (size_t i = first; i < entries.size(); ++i) {
    if (entries[i]->kind == Entry::Kind::kSync) return entries[i]->text;
  }
  return std::nullopt;
}

CrashState::CrashState(const DiskState& before, CrashPlan how)
    : plan(std::move(how)),
      disk(Crash(before, plan)),
      hash(disk.durable().Hash()),
      faults(FaultsOf(before, plan)) {
  if (plan.kind != CrashPlan::Kind::kPowerLoss) {
    hash = Mix(hash, disk.Cached().Hash());
  } else if ((faults & kHonestFaults) != faults) {
    lied = Crash(before, WithoutLies(before, plan)).durable().Hash() != hash;
    if (!lied) faults = faults & kHonestFaults;
  }
}

void CrashWalk::MoveTo(Sequence point) {
  for (Sequence next = disk_.next_sequence(); next < point; ++next)
    promises_ += journal_.At(next).kind == Entry::Kind::kPromise ? 1 : 0;
  journal_.Advance(disk_, point, dropped_from_);
  // Hashed here once, and not in every crash state that holds a copy.
  disk_.durable().Hash();
  for (const Pending& operation : disk_.pending()) {
    for (const Block& block : operation.entry->blocks) block.hash();
  }
  unharmed_ = Crash(disk_, {}).durable().Hash();
}

std::optional<CrashState> CrashWalk::NewState(CrashPlan plan) {
  CrashState state(disk_, std::move(plan));
  if (state.hash == unharmed_) state.faults = {};
  if (!seen_.insert(Mix(state.hash, 2 * promises_ + (state.lied ? 1 : 0))).second)
    return std::nullopt;
  return state;
}

void Explore(const Journal& journal, const ExploreOptions& options, Random& random,
             const CrashVisitor& visit) {
  std::set<uint64_t> seen;
  CrashWalk walk(journal, seen);
  for (const Sequence point : ChoosePoints(journal, options, random)) {
    walk.MoveTo(point);
    for (CrashPlan& plan :
         ChoosePlans(walk.disk(), options.faults, options.states_per_point, random)) {
      if (plan.damage && random.OneIn(2)) AimAtLateWrite(journal, point, random, *plan.damage);
      const std::optional<CrashState> state = walk.NewState(std::move(plan));
      if (state && !visit(*state, walk.disk())) return;
    }
  }
}

}  // namespace unplug::faults
