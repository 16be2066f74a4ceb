// What a campaign or a replay has come to: the state that is stored, resumed and merged.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fuzz/search/result.h"

namespace unplug::fuzz {

// The findings that have one id.
struct Group {
  // Returns the finding of its case file.
  const Finding& shown() const { return shrunk ? *shrunk : smallest; }
  Finding& shown() { return shrunk ? *shrunk : smallest; }
  // Whether `count` counts crash states, and not runs.
  bool counts_states() const { return smallest.states > 0; }
  std::string CaseName() const;

  std::string id;
  uint64_t count = 1;
  uint64_t run = 0;   // the index of the lowest run that showed it
  uint64_t seed = 0;  // of that run
  Finding smallest;   // as it was found; the earliest among equals
  std::optional<Finding> shrunk;
  bool settled = false;  // nothing has cut its shrinking short
};

// How far a ranked campaign has come.
struct RankedProgress {
  // Whether it has judged all that a pass needs.
  bool has_reached_floor() const { return coverage && crashes_left == 0 && runs_left == 0; }
  // Returns the coverage of all its recordings together.
  std::optional<faults::Coverage> total_coverage() const;
  // Takes the share of a shard that ran beside this one.
  void Merge(const RankedProgress& other);

  std::vector<std::string> faults;  // that were asked for
  std::string profile;
  std::string layout;   // of the states on a real disk
  uint64_t shards = 1;  // into which the search is split
  uint64_t shares = 1;  // of those, how many this is about
  double seconds_searched = 0;
  std::set<std::string> doubts;  // see RunResult

  // Of the recording with no error.
  uint64_t shape = 0;    // a digest of its calls and promises; zero until it is there
  std::string recorded;  // in words
  std::vector<std::string> unsynced_at_exit;
  std::string refused;  // see Recording
  std::string aim;      // the promise before which there is no crash, in words; or empty
  std::optional<faults::Coverage> coverage;
  uint64_t floor_passed = 0;  // the crashes that a resume may leave out

  // Of the further runs: its variants, one for each injected error, and the floor's recoveries and
  // later lives.
  uint64_t further_runs = 0;
  uint64_t further_runs_done = 0;
  uint64_t further_crashes = 0;  // that they have judged for the floor
  uint64_t possible_errors = 0;
  faults::Coverage further_coverage;

  // Of the floor.
  uint64_t crashes_judged = 0;
  uint64_t crashes_left = 0;  // several may leave one state
  uint64_t runs_left = 0;
  double seconds_left = 0;  // an estimate
};

struct Summary {
  struct Sample {
    double seconds = 0;
    uint64_t crash_states = 0;
  };

  // Takes the result of the run with this index, at the time in `seconds`.
  void Add(uint64_t run, uint64_t run_seed, const RunResult& result);
  // Notes the crash states so far, at the time in `seconds`.
  void TakeSample();
  // Takes a shard that ran beside this one.
  void Merge(const Summary& other);
  // Adds a reason for the lack of a verdict, on a line of its own.
  void AddError(const std::string& words);
  // Whether it has a finding whose id is not among these.
  bool HasFindingBeside(const std::set<std::string>& accepted) const;
  std::vector<std::string> ProbesNeverHit() const;

  std::string command;
  uint64_t seed = 0;
  uint64_t runs = 0;
  double seconds = 0;
  uint64_t digest = 0;  // the same for the same runs, in any order
  Tally tally;
  std::vector<Group> findings;                  // by their lowest runs
  std::vector<Sample> samples;                  // a few hundred at most
  std::map<std::string, double> probe_seconds;  // when each was first hit
  std::string error;                            // why there can be no verdict
  std::set<std::string> warnings;
  std::optional<RankedProgress> ranked;
};

}  // namespace unplug::fuzz
