// The sampled order: a few states at a few points.
#include <algorithm>
#include <map>
#include <set>

#include "faults/model/explorer.h"
#include "faults/model/plan_chooser.h"

namespace unplug::faults {
namespace {

std::set<Sequence> ChoosePoints(const Journal& journal, const ExploreOptions& options,
                                const Sample& sample, Random& random) {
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
  const size_t count = std::max(sample.points, sample.suspects.size() + sample.points / 2);
  if (all.size() <= count) {
    all.insert(sample.suspects.begin(), sample.suspects.end());
    return all;
  }

  std::vector<const std::vector<Sequence>*> sites;
  sites.reserve(by_site.size());
  for (const auto& [site, points] : by_site) sites.push_back(&points);
  const std::vector<Sequence> evenly(all.begin(), all.end());
  std::set<Sequence> chosen(sample.suspects.begin(), sample.suspects.end());
  if (const auto aimed = sample.aim ? by_site.find(*sample.aim) : by_site.end();
      aimed != by_site.end()) {
    const std::vector<Sequence>& points = aimed->second;
    for (size_t at = points.size(); at-- > 0 && 2 * chosen.size() < sample.points;) {
      if (!random.OneIn(3)) chosen.insert(points[at]);
    }
  }
  if (chosen.size() < count && (count > 2 || random.OneIn(4))) chosen.insert(last);
  while (chosen.size() < count) {
    const Sequence point = random.Pick(random.OneIn(2) ? evenly : *random.Pick(sites));
    // Now and then a little later: past the barrier, with new work in flight.
    chosen.insert(std::min(last, point + (random.OneIn(4) ? random.Between(1, 8) : 0)));
  }
  return chosen;
}

// Returns the file that was last synced at one of the sites, or nothing if there was no sync yet.
std::optional<Inode> DrawSyncedFile(const Journal& journal, Sequence point, Random& random) {
  std::map<std::string_view, Inode> by_site;
  for (const EntryPtr& entry :
       std::span(journal.entries()).first(point - journal.start().next_sequence())) {
    if (entry->kind == Entry::Kind::kSync) by_site[entry->text] = entry->inode;
  }
  if (by_site.empty()) return std::nullopt;
  return std::next(by_site.begin(), static_cast<ptrdiff_t>(random.Below(by_site.size())))->second;
}

// Moves rot into the latest write to one of the files that were written or synced last. That is a
// small part of a disk, and the part in which recovery must tell damage from a crash.
void AimAtLateWrite(const Journal& journal, Sequence point, Random& random, Damage& damage) {
  constexpr size_t kMaxFiles = 3;
  if (damage.kind == Damage::Kind::kChop || damage.kind == Damage::Kind::kTearSector) return;
  const std::optional<Inode> synced =
      random.OneIn(2) ? DrawSyncedFile(journal, point, random) : std::nullopt;
  std::set<Inode> files;
  for (const size_t wanted = synced ? 1 : random.Between(1, kMaxFiles);
       files.size() < wanted && point-- > journal.start().next_sequence();) {
    const Entry& entry = journal.At(point);
    if (entry.kind == Entry::Kind::kWrite && entry.length > 0 &&
        synced.value_or(entry.inode) == entry.inode && files.insert(entry.inode).second)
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

void Explorer::VisitSample(const Sample& sample, const CrashVisitor& visitor) {
  visitor_ = &visitor;
  CrashWalk walk(journal_, seen_);
  for (const Sequence point : ChoosePoints(*journal_, options_, sample, random_)) {
    walk.MoveTo(point);
    if (std::ranges::count(sample.suspects, point) > 0) {
      std::optional<CrashPlan> torn = TearLatest(walk.disk(), options_.faults, random_);
      if (torn && !Try(walk, std::move(*torn))) return;
      if (SiteNear(*journal_, point) == "" && !Try(walk, LoseAll(walk.disk(), options_.faults)))
        return;
    }
    for (CrashPlan& plan : ChoosePlans(walk.disk(), options_.faults, sample.states_per_point,
                                       random_, sample.is_frugal)) {
      if (plan.damage && random_.OneIn(2)) AimAtLateWrite(*journal_, point, random_, *plan.damage);
      if (!Try(walk, std::move(plan))) return;
    }
  }
}

bool Explorer::VisitLosingAll(const std::vector<Sequence>& points, const CrashVisitor& visitor) {
  visitor_ = &visitor;
  CrashWalk walk(journal_, seen_);
  return std::ranges::all_of(points, [&](Sequence point) {
    walk.MoveTo(point);
    return Try(walk, LoseAll(walk.disk(), options_.faults));
  });
}

bool Explorer::Try(CrashWalk& walk, CrashPlan plan) {
  if (!visitor_->go_on()) return false;
  const std::optional<CrashState> state = walk.NewState(std::move(plan));
  visited_ += state ? 1 : 0;
  if (!state || visitor_->visit(*state, walk)) return true;
  // The state comes again if the visit is taken up later.
  walk.Forget(*state);
  return false;
}

}  // namespace unplug::faults
