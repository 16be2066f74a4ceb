// Chooses the crash states of a journal that are worth a check.
#pragma once

#include <functional>
#include <span>

#include "faults/model/crash_walk.h"
#include "faults/model/floor.h"

namespace unplug::faults {

// One of several equal parts of a list, which take its items in turn.
struct Shard {
  bool Has(uint64_t index) const { return index % count == number - 1; }
  // Returns the place in the whole list of this part's own item number `own`.
  uint64_t IndexOf(uint64_t own) const { return own * count + number - 1; }
  // Returns how many of so many items are this part's.
  uint64_t ShareOf(uint64_t items) const {
    return items / count + (items % count >= number ? 1 : 0);
  }

  uint64_t number = 1;
  uint64_t count = 1;
};

struct ExploreOptions {
  FaultSet faults;
  uint64_t seed = 0;
  Sequence first_point = 0;      // no crash comes earlier than just before this entry
  Sequence last_point = kNever;  // no sampled crash comes after this entry has happened
  // These two are for the ranked order.
  Places places;
  Shard shard;  // of the floor's crashes, and of the points beyond it
};

// How many states a sample has.
struct Sample {
  size_t points = SIZE_MAX;
  size_t states_per_point = 256;
  // Half of the points, and at least one, are then taken at this sync site, the latest most likely.
  std::optional<std::string> aim;
  // These take the place of at most half of the points, and each has its latest write torn too,
  // or after a promise all its unsynced work lost.
  std::vector<Sequence> suspects;
  // Each state takes long, so the plans are those most likely to show a fault.
  bool is_frugal = false;
};

// How much of the space the ranked order has been through.
struct Coverage {
  bool exhaustive() const { return points_exhausted == points; }
  // Adds that of other points.
  void Add(const Coverage& other);
  // Returns what has been gained since `earlier`, at the same points.
  Coverage Since(const Coverage& earlier) const;

  size_t points = 0;
  size_t points_exhausted = 0;  // at which every state has been visited
  // The plans that harm one operation, or all but one, or all from one on.
  uint64_t likely_plans = 0;
  uint64_t likely_plans_tried = 0;
  double log10_plans = 0;  // of all that the faults allow; several may leave one state
};

struct CrashVisitor {
  // Gets each state once for one set of promises, with the walk that has made it. Returns false to
  // refuse the state, and to stop.
  std::function<bool(const CrashState& state, const CrashWalk& walk)> visit;
  // Asked before each crash, also while all that comes up has been seen before.
  std::function<bool()> go_on = [] { return true; };
};

// It has two orders. Where another workload costs as little as a few checks, each journal gets a
// sample. A workload that is given is worth its ranked order: the floor, and then the rest.
class Explorer {
 public:
  Explorer(JournalPtr journal, ExploreOptions options)
      : journal_(std::move(journal)), options_(std::move(options)), random_(options_.seed) {}

  // Visits states in journal order, at points around syncs and promises. Where those are too many,
  // each sync site gets an equal share, so that rare ones are not drowned out.
  void VisitSample(const Sample& sample, const CrashVisitor& visitor);
  // At each of these points, which rise, visits the state that has lost all unsynced work. Returns
  // whether it came to the end.
  bool VisitLosingAll(const std::vector<Sequence>& points, const CrashVisitor& visitor);

  // Visits the crashes of the floor. Call it at most once.
  void VisitFloor(const CrashVisitor& visitor);
  // Visits further states, likeliest first. Each round tries a few more plans at every point than
  // the last, or all of them where they are few. Returns true when every state has been visited, or
  // when a round brings no new one. If the visitor stops it before, the next call goes on.
  bool VisitRest(const CrashVisitor& visitor);

  // Both count crashes, of which several may leave one state.
  size_t floor_size() const { return floor_.size(); }
  size_t floor_visited() const { return floor_visited_; }
  // Returns how many groups of like crashes the whole floor has.
  size_t floor_groups() const { return floor_groups_; }
  Coverage coverage();

 private:
  struct Point : CrashPoint {
    bool exhausted = false;
    uint64_t likely_plans = 0;
    uint64_t tried = 0;
  };

  // Lists the points and the floor, unless that has been done.
  void Rank();
  // Counts the plans at each point.
  void Measure();
  // Starts a walk on a disk that ignores the syncs from this entry on.
  CrashWalk LyingWalk(Sequence dropped_from);
  // Whether another round could bring a new state.
  bool HasMore() const;
  // These return false once the visitor has had enough.
  bool TryFloorCrash(CrashWalk& walk, const FloorCrash& crash);
  bool Round();
  bool Walk(std::span<Point> points);
  bool TryPowerLosses(CrashWalk& walk, Point& point);
  bool WalkLyingDisk(std::span<Point> points);
  bool Try(CrashWalk& walk, CrashPlan plan);

  const JournalPtr journal_;
  const ExploreOptions options_;
  Random random_;
  const CrashVisitor* visitor_ = nullptr;  // during a visit
  std::set<uint64_t> seen_;
  uint64_t visited_ = 0;
  // The rest is of the ranked order.
  bool is_ranked_ = false;
  std::vector<Point> points_;
  std::vector<FloorCrash> floor_;
  size_t floor_visited_ = 0;
  size_t floor_groups_ = 0;
  std::vector<Sequence> syncs_;  // that the disk may drop
  double log10_plans_ = 0;
  size_t first_rank_ = 0;  // of this round
  size_t end_rank_ = 0;
  uint64_t visited_before_round_ = 0;
};

// Returns the site of the sync that a crash at this point lies before, "" for a crash just after a
// promise, and nothing at the end of the journal.
std::optional<std::string> SiteNear(const Journal& journal, Sequence point);

}  // namespace unplug::faults
