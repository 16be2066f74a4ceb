// The ranked order: the floor, and then all other states, likeliest first.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "faults/model/explorer.h"
#include "faults/model/plan_chooser.h"

namespace unplug::faults {
namespace {

constexpr size_t kMaxPlansPerRound = 16'384;
constexpr size_t kRanksPerLie = 4;
// The floor's first crashes, at the end of the journal. So no shard is left with nothing to judge.
constexpr size_t kCrashesOfEveryShard = 2;

// A walk through the journal goes forward only, so a list in another order is taken in batches,
// each sorted and walked from the start. The first batches are short, since a slow judge gets to
// little else. Each later one is as long as all before it. That takes few walks, and a search that
// is cut short has still spent half of its time on a sample of the whole run. Returns the end of
// the batch that starts at `first`.
size_t EndOfBatch(size_t first, size_t count) {
  constexpr size_t kItemsInShortBatches = 64;
  return std::min(first + (first < kItemsInShortBatches ? 1 + first / 4 : first), count);
}

}  // namespace

void Explorer::Rank() {
  if (std::exchange(is_ranked_, true)) return;
  const Journal& journal = *journal_;
  std::vector<CrashPoint> points =
      CrashPoints(journal, options_.faults, options_.first_point, options_.places);
  const std::vector<FloorCrash> floor =
      FloorOf(journal, options_.faults, points, options_.places, random_);
  points = InOrderOfLikeness(points, random_);
  std::set<uint64_t> groups;
  for (size_t index = 0; index < floor.size(); ++index) {
    groups.insert(floor[index].likeness.group);
    if (index < kCrashesOfEveryShard || options_.shard.Has(index)) floor_.push_back(floor[index]);
  }
  floor_groups_ = groups.size();
  for (size_t index = 0; index < points.size(); ++index) {
    if (options_.shard.Has(index)) points_.push_back({points[index]});
  }
  for (size_t first = 0, end = 0; first < points_.size(); first = end) {
    end = EndOfBatch(first, points_.size());
    std::ranges::sort(std::span(points_).subspan(first, end - first), {},
                      [](const Point& point) { return std::pair(point.sequence, !point.kill); });
  }
  for (const EntryPtr& entry : journal.entries()) {
    if (entry->kind == Entry::Kind::kSync && options_.faults.Has(Fault::kDropFsync))
      syncs_.push_back(entry->sequence);
  }
  Measure();
}

void Explorer::Measure() {
  std::vector<Point*> in_order;
  in_order.reserve(points_.size());
  for (Point& point : points_) in_order.push_back(&point);
  std::ranges::sort(in_order, {}, &Point::sequence);
  // The points with the most pending operations have nearly all of the plans.
  constexpr uint64_t kOperationsToCount = 2'000'000;
  uint64_t counted = 0;
  size_t most_pending = 0;
  double log2_plans = points_.empty() ? 0 : -HUGE_VAL;
  DiskState disk = journal_->start();
  for (Point* point : in_order) {
    journal_->Advance(disk, point->sequence);
    const size_t pending = point->kill ? 0 : disk.pending().size();
    point->likely_plans = pending == 0 ? 1 : LikelyPlanCount(disk);
    if (counted > kOperationsToCount && pending <= most_pending + most_pending / 8) continue;
    counted += pending;
    most_pending = std::max(most_pending, pending);
    log2_plans = Log2Sum(log2_plans, point->kill ? 0 : Log2PowerLosses(disk, options_.faults));
  }
  log10_plans_ = log2_plans * std::log10(2);
}

void Explorer::VisitFloor(const CrashVisitor& visitor) {
  Rank();
  visitor_ = &visitor;
  while (floor_visited_ < floor_.size()) {
    const size_t end = EndOfBatch(floor_visited_, floor_.size());
    std::ranges::sort(std::span(floor_).subspan(floor_visited_, end - floor_visited_), {},
                      [](const FloorCrash& crash) {
                        return std::tuple(crash.point, crash.operation, crash.kind, crash.fate);
                      });
    for (CrashWalk walk(journal_, seen_); floor_visited_ < end; ++floor_visited_) {
      // A copy, since trying it may add to the floor.
      if (!TryFloorCrash(walk, FloorCrash(floor_[floor_visited_]))) return;
    }
  }
}

bool Explorer::TryFloorCrash(CrashWalk& walk, const FloorCrash& crash) {
  // Its own, so that the state is the same in whichever shard it is.
  Random random(Mix(Mix(options_.seed, crash.point), crash.operation));
  if (crash.kind == FloorCrash::Kind::kDropSyncs) {
    CrashWalk lying = LyingWalk(crash.operation);
    lying.MoveTo(crash.point);
    const std::optional<CrashPlan> plan = crash.PlanFor(lying.disk(), options_.faults, random);
    return !plan || Try(lying, *plan);
  }
  walk.MoveTo(crash.point);
  const std::optional<CrashPlan> plan = crash.PlanFor(walk.disk(), options_.faults, random);
  if (crash.kind == FloorCrash::Kind::kHarmOnly && crash.point != crash.first_point &&
      (!plan || !walk.Harms(*plan))) {
    floor_.emplace_back(crash).point = crash.first_point;
    return true;
  }
  return !plan || Try(walk, *plan);
}

bool Explorer::VisitRest(const CrashVisitor& visitor) {
  Rank();
  visitor_ = &visitor;
  if (end_rank_ == 0) visited_before_round_ = visited_;
  for (end_rank_ = std::max<size_t>(end_rank_, kPlansOfFirstRank); Round();) {
    if (!HasMore()) return true;
    visited_before_round_ = visited_;
    first_rank_ = end_rank_;
    end_rank_ += std::min(3 * end_rank_, kMaxPlansPerRound);
  }
  return false;
}

bool Explorer::Round() {
  for (size_t first = 0, end = 0; first < points_.size(); first = end) {
    end = EndOfBatch(first, points_.size());
    const std::span<Point> points = std::span(points_).subspan(first, end - first);
    if (!Walk(points)) return false;
    for (int lie = 0; !syncs_.empty() && std::cmp_less(lie, std::bit_width(end_rank_)); ++lie) {
      if (!WalkLyingDisk(points)) return false;
    }
  }
  return true;
}

bool Explorer::HasMore() const {
  const auto is_done = [&](const Point& point) {
    return point.exhausted ||
           (visited_ == visited_before_round_ && point.tried >= kMaxPlansPerRound &&
            point.tried >= point.likely_plans);
  };
  return !std::ranges::all_of(points_, is_done);
}

bool Explorer::Walk(std::span<Point> points) {
  CrashWalk walk(journal_, seen_);
  return std::ranges::all_of(points, [&](Point& point) {
    if (point.exhausted || point.tried >= end_rank_) return true;
    walk.MoveTo(point.sequence);
    if (!point.kill) return TryPowerLosses(walk, point);
    return point.exhausted = Try(walk, {CrashPlan::Kind::kKill});
  });
}

bool Explorer::TryPowerLosses(CrashWalk& walk, Point& point) {
  const bool damages = options_.faults.Has(Fault::kChop) || options_.faults.Has(Fault::kRot);
  const DiskState& disk = walk.disk();
  const auto try_plan = [&](const CrashPlan& plan) { return Try(walk, plan); };
  const auto all =
      first_rank_ == 0 ? std::nullopt : AllPowerLosses(disk, options_.faults, 4 * end_rank_);
  if (all && !std::ranges::all_of(*all, try_plan)) return false;
  for (size_t rank = point.tried; rank < end_rank_; ++rank) {
    if (!all && !try_plan(PlanOfRank(disk, options_.faults, rank, random_))) return false;
    if (damages && rank % kRanksPerLie == 0 &&
        !try_plan(DrawDamage(disk, options_.faults, random_)))
      return false;
    ++point.tried;
  }
  point.exhausted = all && !damages && syncs_.empty();
  return true;
}

bool Explorer::WalkLyingDisk(std::span<Point> points) {
  const Sequence dropped_from = random_.Pick(syncs_);
  CrashWalk walk = LyingWalk(dropped_from);
  return std::ranges::all_of(points, [&](const Point& point) {
    if (point.kill || point.sequence <= dropped_from) return true;
    walk.MoveTo(point.sequence);
    for (size_t count = 0; count * kRanksPerLie * kRanksPerLie < end_rank_; ++count) {
      const size_t rank = random_.Below(end_rank_);
      if (!Try(walk, PlanOfRank(walk.disk(), options_.faults, rank, random_))) return false;
    }
    return true;
  });
}

CrashWalk Explorer::LyingWalk(Sequence dropped_from) {
  const auto drops = [&](const Entry& sync) { return sync.sequence >= dropped_from; };
  return {std::make_shared<const Journal>(journal_->DroppingSyncs(drops)), seen_};
}

Coverage Explorer::coverage() {
  Rank();
  Coverage coverage{.points = points_.size(), .log10_plans = log10_plans_};
  for (const Point& point : points_) {
    coverage.points_exhausted += point.exhausted ? 1 : 0;
    coverage.likely_plans += point.likely_plans;
    coverage.likely_plans_tried +=
        point.exhausted ? point.likely_plans : std::min(point.tried, point.likely_plans);
  }
  // Those of the floor are likely ones too, and the first round comes to them again.
  coverage.likely_plans_tried = std::max(coverage.likely_plans_tried,
                                         std::min<uint64_t>(floor_visited_, coverage.likely_plans));
  return coverage;
}

void Coverage::Add(const Coverage& other) {
  if (other.points > 0)
    log10_plans = points == 0
                      ? other.log10_plans
                      : Log2Sum(log10_plans * std::log2(10), other.log10_plans * std::log2(10)) /
                            std::log2(10);
  points += other.points;
  points_exhausted += other.points_exhausted;
  likely_plans += other.likely_plans;
  likely_plans_tried += other.likely_plans_tried;
}

Coverage Coverage::Since(const Coverage& earlier) const {
  return {.points_exhausted = points_exhausted - earlier.points_exhausted,
          .likely_plans_tried = likely_plans_tried - earlier.likely_plans_tried};
}

}  // namespace unplug::faults
