#include "faults/survey.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "faults/plan_chooser.h"

namespace unplug::faults {
namespace {

// Each walk through the journal stops at this many points, so that a survey that is cut short has
// been to all parts of it.
constexpr size_t kPointsPerWalk = 32;
constexpr size_t kMaxPlansPerRound = 16'384;
constexpr size_t kRanksPerLie = 4;

struct Point {
  Sequence sequence = 0;
  bool kill = false;
  bool exhausted = false;
  uint64_t likely_plans = 0;
  uint64_t tried = 0;
};

// By kind of place. A state between two barriers or promises is also one at the second, with the
// entries in between lost; so where entries can be lost, those are the only points.
std::map<std::string, std::vector<Point>> PointsBySite(const Journal& journal, FaultSet faults) {
  const bool power_fails = faults != FaultSet{Fault::kKill};
  std::map<std::string, std::vector<Point>> sites;
  if (power_fails) sites[""].push_back({journal.next_sequence()});
  if (faults.Has(Fault::kKill)) sites["kill"].push_back({journal.next_sequence(), true});
  DiskState disk = journal.start();
  for (const EntryPtr& entry : journal.entries()) {
    disk.Apply(entry);
    // The order of stores through a mapping is not known, so no process is stopped among them.
    if (faults.Has(Fault::kKill) && !entry->mapped)
      sites["kill"].push_back({entry->sequence, true});
    if (!power_fails) continue;
    if (entry->kind == Entry::Kind::kSync) {
      std::string site = entry->text + ' ' + disk.durable().Get(entry->inode).label;
      std::erase_if(site, [](char c) { return c >= '0' && c <= '9'; });
      sites[site].push_back({entry->sequence});
    } else if (entry->kind == Entry::Kind::kPromise) {
      sites["promise"].push_back({entry->sequence});
    } else if (!faults.Has(Fault::kLose) && !entry->mapped) {
      sites["change"].push_back({entry->sequence});
    }
  }
  return sites;
}

// The sites take turns, so that rare ones are not drowned out.
std::vector<Point> OrderedPoints(const Journal& journal, FaultSet faults, Sequence first_point) {
  std::map<std::string, std::vector<Point>> sites = PointsBySite(journal, faults);
  Random random(0);
  for (auto& [site, points] : sites) {
    std::erase_if(points, [&](const Point& point) { return point.sequence < first_point; });
    random.Shuffle(points);
  }
  std::vector<Point> all = InTurns(std::move(sites));
  for (size_t first = 0; first < all.size(); first += kPointsPerWalk) {
    std::ranges::sort(std::span(all).subspan(first, std::min(kPointsPerWalk, all.size() - first)),
                      {},
                      [](const Point& point) { return std::pair(point.sequence, !point.kill); });
  }
  return all;
}

class Surveyor {
 public:
  Surveyor(const Journal& journal, FaultSet faults, Random& random, const SurveyVisitor& visitor,
           Sequence first_point)
      : journal_(journal),
        faults_(faults),
        random_(random),
        visitor_(visitor),
        points_(OrderedPoints(journal, faults, first_point)) {
    for (const EntryPtr& entry : journal.entries()) {
      if (entry->kind == Entry::Kind::kSync) syncs_.push_back(entry->sequence);
    }
    drops_syncs_ = faults.Has(Fault::kDropFsync) && !syncs_.empty();
  }

  Coverage Run() {
    Coverage coverage = Measure();
    for (end_rank_ = kPlansOfFirstRank; Round();) {
      first_rank_ = end_rank_;
      end_rank_ += std::min(3 * end_rank_, kMaxPlansPerRound);
    }
    for (const Point& point : points_) {
      coverage.points_exhausted += point.exhausted ? 1 : 0;
      coverage.likely_plans += point.likely_plans;
      coverage.likely_plans_tried +=
          point.exhausted ? point.likely_plans : std::min(point.tried, point.likely_plans);
    }
    return coverage;
  }

 private:
  Coverage Measure() {
    std::vector<Point*> in_order;
    in_order.reserve(points_.size());
    for (Point& point : points_) in_order.push_back(&point);
    std::ranges::sort(in_order, {}, &Point::sequence);
    // The points with the most pending operations have nearly all of the plans.
    constexpr uint64_t kOperationsToCount = 2'000'000;
    uint64_t counted = 0;
    size_t most_pending = 0;
    double log2_plans = -HUGE_VAL;
    DiskState disk = journal_.start();
    for (Point* point : in_order) {
      journal_.Advance(disk, point->sequence);
      const size_t pending = point->kill ? 0 : disk.pending().size();
      point->likely_plans = pending == 0 ? 1 : LikelyPlanCount(disk);
      if (counted > kOperationsToCount && pending <= most_pending + most_pending / 8) continue;
      counted += pending;
      most_pending = std::max(most_pending, pending);
      log2_plans = Log2Sum(log2_plans, point->kill ? 0 : Log2PowerLosses(disk, faults_));
    }
    return {.points = points_.size(), .log10_plans = log2_plans * std::log10(2)};
  }

  // Returns whether another round is worth while.
  bool Round() {
    const uint64_t visited_before = visited_;
    for (size_t first = 0; first < points_.size(); first += kPointsPerWalk) {
      const std::span<Point> points =
          std::span(points_).subspan(first, std::min(kPointsPerWalk, points_.size() - first));
      if (!Walk(points)) return false;
      for (size_t lie = 0; drops_syncs_ && lie < std::bit_width(end_rank_); ++lie) {
        if (!WalkLyingDisk(points)) return false;
      }
    }
    const auto is_done = [&](const Point& point) {
      return point.exhausted || (visited_ == visited_before && point.tried >= kMaxPlansPerRound &&
                                 point.tried >= point.likely_plans);
    };
    return !std::ranges::all_of(points_, is_done);
  }

  bool Walk(std::span<Point> points) {
    CrashWalk walk(journal_, seen_);
    return std::ranges::all_of(points, [&](Point& point) {
      if (point.exhausted) return true;
      walk.MoveTo(point.sequence);
      if (!point.kill) return TryPowerLosses(walk, point);
      return point.exhausted = Try(walk, {CrashPlan::Kind::kKill});
    });
  }

  bool TryPowerLosses(CrashWalk& walk, Point& point) {
    const bool damages = faults_.Has(Fault::kChop) || faults_.Has(Fault::kRot);
    const DiskState& disk = walk.disk();
    const auto try_plan = [&](const CrashPlan& plan) { return Try(walk, plan); };
    const auto all = first_rank_ == 0 ? std::nullopt : AllPowerLosses(disk, faults_, 4 * end_rank_);
    if (all && !std::ranges::all_of(*all, try_plan)) return false;
    for (size_t rank = first_rank_; rank < end_rank_; ++rank) {
      if (!all && !try_plan(PlanOfRank(disk, faults_, rank, random_))) return false;
      if (damages && rank % kRanksPerLie == 0 && !try_plan(DrawDamage(disk, faults_, random_)))
        return false;
      ++point.tried;
    }
    point.exhausted = all && !damages && !drops_syncs_;
    return true;
  }

  bool WalkLyingDisk(std::span<Point> points) {
    const Sequence dropped_from = random_.Pick(syncs_);
    CrashWalk walk(journal_, seen_, dropped_from);
    return std::ranges::all_of(points, [&](const Point& point) {
      if (point.kill || point.sequence <= dropped_from) return true;
      walk.MoveTo(point.sequence);
      for (size_t count = 0; count * kRanksPerLie * kRanksPerLie < end_rank_; ++count) {
        const size_t rank = random_.Below(end_rank_);
        if (!Try(walk, PlanOfRank(walk.disk(), faults_, rank, random_), dropped_from)) return false;
      }
      return true;
    });
  }

  bool Try(CrashWalk& walk, CrashPlan plan, Sequence dropped_from = kNever) {
    if (!visitor_.go_on()) return false;
    const std::optional<CrashState> state = walk.NewState(std::move(plan));
    visited_ += state ? 1 : 0;
    return !state || visitor_.visit(*state, walk.disk(), dropped_from);
  }

  const Journal& journal_;
  const FaultSet faults_;
  Random& random_;
  const SurveyVisitor& visitor_;
  std::vector<Point> points_;
  std::vector<Sequence> syncs_;
  bool drops_syncs_ = false;
  std::set<uint64_t> seen_;
  uint64_t visited_ = 0;
  size_t first_rank_ = 0;  // of this round
  size_t end_rank_ = 0;
};

}  // namespace

Coverage Survey(const Journal& journal, FaultSet faults, Random& random,
                const SurveyVisitor& visitor, Sequence first_point) {
  return Surveyor(journal, faults, random, visitor, first_point).Run();
}

void Coverage::Add(const Coverage& other) {
  points += other.points;
  points_exhausted += other.points_exhausted;
  likely_plans += other.likely_plans;
  likely_plans_tried += other.likely_plans_tried;
  log10_plans =
      Log2Sum(log10_plans * std::log2(10), other.log10_plans * std::log2(10)) / std::log2(10);
}

}  // namespace unplug::faults
