// Checks the states that the explorer chooses for one recording, and groups those that fail by
// their causes.
#pragma once

#include <deque>
#include <unordered_set>

#include "fuzz/search/crash_checker.h"

namespace unplug::fuzz {

// A state on its way to the judge.
struct Candidate {
  Crash crash;
  CheckedState state;
  faults::FaultSet faults;  // that took effect
  uint64_t hash = 0;
  // Something has persisted out of order. That is debris which only later work can trip over.
  bool has_debris = false;
  bool is_new = true;         // or the judge has seen these files before, with other promises
  uint64_t floor_before = 0;  // the crashes of the floor that came before it
};

// One stretch of a search.
struct SearchPass {
  RunResult& result;  // gets the counts
  const Monitor& monitor;
  Allowance allowance;
  std::function<bool(const Candidate&)> is_thorough = [](const Candidate&) { return false; };
  // Sees each result before the search does. Returns false to end the search.
  std::function<bool(const Candidate&, CheckResult&)> on_checked =
      [](const Candidate&, CheckResult&) { return true; };
};

struct CrashSearchOptions {
  faults::ExploreOptions explore;
  std::set<std::string> accepted;  // the ids of defects that do not end it
  bool keep_going = false;
  bool hasty = false;  // it stops at the first defect that is not accepted, with no Recheck
  // The judge's keys of the states so far. Searches that share them count each state once.
  std::shared_ptr<std::unordered_set<uint64_t>> keys =
      std::make_shared<std::unordered_set<uint64_t>>();
};

// Unless it is to keep going, a search ends with one defect that is not accepted: the first, or a
// graver one that follows closely. A pass throws what the judge throws. What has been found by then
// stays.
class CrashSearch {
 public:
  // Starts a search. `journal` is the recording's, with any syncs that the disk drops.
  CrashSearch(const RecordingPtr& recording, faults::JournalPtr journal,
              CrashSearchOptions options);

  // Each checks the states of the explorer's function of the like name.
  void CheckSample(const faults::Sample& sample, const SearchPass& pass);
  void CheckLosingAll(const std::vector<faults::Sequence>& points, const SearchPass& pass);
  // Checks the floor, without its first `passed` crashes.
  void CheckFloor(const SearchPass& pass, uint64_t passed = 0);
  // A further call goes on where the allowance has ended this one.
  void CheckRest(const SearchPass& pass);
  // Checks one crash, if the journal still permits it. It is not shrunk.
  void CheckPlanned(const PlannedCrash& planned, const SearchPass& pass);
  // Does the same, and shrinks it if it fails.
  void CheckOne(const PlannedCrash& planned, const SearchPass& pass);

  CrashChecker& checker() { return checker_; }
  faults::Coverage coverage();
  // Returns the defects, accepted ones too. One that was taken before comes again, with its count
  // since then.
  std::vector<Defect> TakeDefects();

 private:
  // When a mild defect was found.
  struct Mark {
    uint64_t states = 0;
    Stopwatch since;
  };

  // Gives `work` a visitor that keeps within the allowance, and then waits for the judge.
  void Visit(const SearchPass& pass, const std::function<void(const faults::CrashVisitor&)>& work);
  void CheckFirst(const SearchPass& pass);
  void CountFloor(RunResult& result) const;
  void Take(Defect defect);
  // Spares each operation like the one that `known` turns on. Returns the failure that is left.
  std::optional<Defect> Without(const Defect& known, Defect other);
  void Add(Defect defect);
  Defect* Find(const std::string& id);
  bool IsAccepted(const Defect& defect) const {
    return options_.accepted.contains(IdOf(defect.failure));
  }

  const CrashSearchOptions options_;
  const faults::JournalPtr journal_;
  CrashChecker checker_;
  faults::Explorer explorer_;
  std::vector<Defect> defects_;
  std::deque<Candidate> waiting_;
  // By symptom and harmed operation: the id that shrinking has led to.
  std::map<std::pair<std::string, faults::Sequence>, std::string> shrunk_to_;
  uint64_t states_ = 0;
  std::optional<Mark> mild_;
  bool is_planned_ = false;
  bool has_failed_ = false;  // any state
  bool done_ = false;
};

}  // namespace unplug::fuzz
