// Judges the crash states of a recording, and groups those that fail by their causes.
#pragma once

#include <deque>
#include <unordered_set>

#include "faults/survey.h"
#include "fuzz/targets/program/defect.h"

namespace unplug::fuzz {

// What a search has come to since it was last asked.
struct SearchResult {
  // Accepted ones too. One that was there before comes again, with the count since.
  std::vector<Defect> defects;
  Tally tally;
  uint64_t digest = 0;
  bool has_rejected = false;  // the judge has said no to some state
  bool has_doubt = false;     // see Ruling::in_doubt
};

struct SearchOptions {
  Budget budget;
  // Stops at the first defect that is not accepted, and does not check it again.
  bool hasty = false;
  std::function<void()> progress = [] {};
};

// Unless it is to keep going, a search ends with one defect that is not accepted: the first, or a
// graver one that follows closely. Its steps throw Inconsistency if a defect does not fail again,
// and OutOfTime if the clerk has cut a judge short. What has been found by then stays.
class Search {
 public:
  // `court` and `monitor` outlive it.
  Search(Court& court, SearchOptions options, const Monitor& monitor);

  // Each of these two is called at most once, in this order.
  void ReachFloor(const Allowance& allowance);
  void Sample(const Allowance& allowance);
  // In place of both: at each of these points, which rise, all unsynced work is lost. Returns
  // whether the allowance was enough.
  bool LoseAllAt(const std::vector<faults::Sequence>& points, const Allowance& allowance);

  // In crashes.
  uint64_t floor_judged() const { return floor_judged_; }
  uint64_t floor_left() const { return survey_ ? survey_->floor_size() - floor_judged_ : 0; }
  // Nothing before ReachFloor.
  std::optional<faults::Coverage> coverage() const;
  const Tally& tally() const { return result_.tally; }
  SearchResult TakeResult();

 private:
  struct Waiting {
    Incident incident;
    Scene scene;
    faults::FaultSet faults;
    bool is_new = false;        // or the judge has seen these files before, with other promises
    uint64_t floor_before = 0;  // the crashes of the floor that came before it
  };
  // When the first defect was found, if that may not be the last word.
  struct Mark {
    uint64_t states = 0;
    Stopwatch since;
  };

  // Gives `work` a visitor that keeps within the allowance, and then waits for the judges.
  void Visit(const Allowance& allowance,
             const std::function<void(const faults::SurveyVisitor&)>& work);
  void CountFloor();
  void SettleFirst();
  void Take(Defect defect);
  // Spares each operation like the one that `known` turns on. Returns the failure that is left.
  std::optional<Defect> Without(const Defect& known, Incident incident);
  void Add(Defect defect);
  Defect* Find(const std::string& id);
  bool IsAccepted(const Defect& defect) const;

  Court& court_;
  const SearchOptions options_;
  const Monitor& monitor_;
  std::optional<faults::Survey> survey_;
  uint64_t floor_judged_ = 0;
  SearchResult result_;
  std::deque<Waiting> waiting_;
  std::unordered_set<uint64_t> keys_;
  // By symptom and harmed operation: the id that shrinking has led to.
  std::map<std::pair<std::string, faults::Sequence>, std::string> shrunk_to_;
  std::optional<Mark> mild_;
  bool done_ = false;
};

}  // namespace unplug::fuzz
