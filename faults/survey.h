// Goes through the crash states of one journal: first its floor, and then the rest, likeliest
// first.
#pragma once

#include <span>

#include "faults/explorer.h"
#include "faults/floor.h"

namespace unplug::faults {

// How much of the space a survey has been through.
struct Coverage {
  bool exhaustive() const { return points_exhausted == points; }
  void Add(const Coverage& other);

  size_t points = 0;
  size_t points_exhausted = 0;  // at which every state has been visited
  // The plans that harm one operation, or all but one, or all from one on.
  uint64_t likely_plans = 0;
  uint64_t likely_plans_tried = 0;
  double log10_plans = 0;  // of all that the faults allow; several may leave one state
};

struct SurveyOptions {
  FaultSet faults;
  uint64_t seed = 0;
  Sequence first_point = 0;  // no crash comes earlier than just before this entry
  PlaceOfEntry place_of = [](Sequence) { return 0; };
};

struct SurveyVisitor {
  // Gets each state once, with the entry from which on the disk has ignored syncs. Returns false to
  // refuse the state, and to stop.
  std::function<bool(const CrashState& state, const DiskState& before, Sequence dropped_from)>
      visit;
  // Asked also while all that comes up has been seen before.
  std::function<bool()> go_on = [] { return true; };
};

class Survey {
 public:
  // The journal outlives it.
  Survey(const Journal& journal, const SurveyOptions& options);

  // Each is called at most once, in this order.
  void VisitFloor(const SurveyVisitor& visitor);
  // Each round tries a few more plans at every point than the last, or all of them where they are
  // few. Ends when the visitor says so, when every state has been visited, or when a round brings
  // no new one.
  void VisitRest(const SurveyVisitor& visitor);

  // In crashes, of which several may leave one state.
  size_t floor_size() const { return floor_.size(); }
  size_t floor_visited() const { return floor_visited_; }
  Coverage coverage() const;

 private:
  struct Point : CrashPoint {
    bool exhausted = false;
    uint64_t likely_plans = 0;
    uint64_t tried = 0;
  };

  // Counts the plans at each point.
  void Measure();
  // These return false once the visitor has had enough.
  bool TryFloorCrash(CrashWalk& walk, const FloorCrash& crash);
  bool Round();
  bool Walk(std::span<Point> points);
  bool TryPowerLosses(CrashWalk& walk, Point& point);
  bool WalkLyingDisk(std::span<Point> points);
  bool Try(CrashWalk& walk, CrashPlan plan, Sequence dropped_from = kNever);

  const Journal& journal_;
  const FaultSet faults_;
  Random random_;
  const SurveyVisitor* visitor_ = nullptr;  // during a visit
  std::vector<Point> points_;
  std::vector<FloorCrash> floor_;
  size_t floor_visited_ = 0;
  std::vector<Sequence> syncs_;  // that the disk may drop
  double log10_plans_ = 0;
  std::set<uint64_t> seen_;
  uint64_t visited_ = 0;
  size_t first_rank_ = 0;  // of this round
  size_t end_rank_ = 0;
};

}  // namespace unplug::faults
