// What a run has come to.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "faults/model/explorer.h"
#include "faults/sim/scheduler.h"
#include "faults/system/descriptor.h"
#include "fuzz/search/monitor.h"
#include "fuzz/search/trace.h"

namespace unplug::fuzz {

using Counts = std::map<std::string, uint64_t>;
// Returns the count of that name, or zero.
uint64_t CountOf(const Counts& counts, std::string_view name);

// The counts that add up over runs.
struct Tally {
  void Add(const Tally& other);
  void AddTime(const char* use, Seconds time);

  uint64_t crash_states = 0;  // recovered and judged
  uint64_t most_lives = 0;    // of any one run
  uint64_t rejections = 0;    // of states by the judge, whether or not they were findings
  uint64_t held_syncs = 0;
  Counts faults;      // that took effect
  Counts lying_disk;  // states by verdict
  Counts probes;
  Counts operations;
  Counts sync_sites;
  Counts branches;  // the injected errors of real processes, under one of the next two names
  // These three are of a ranked campaign. Each has its names below.
  Counts recordings;    // beyond the first, for each kind that it wants
  Counts judgings;      // of states, and of the judge's own tests
  Counts microseconds;  // by what they went to
};
inline constexpr const char* kRestored = "criu";
inline constexpr const char* kRerun = "rerun";
inline constexpr const char* kLaterLives = "later_lives";
inline constexpr const char* kRecoveries = "recoveries";
inline constexpr const char* kSchedules = "schedules";
inline constexpr const char* kCold = "cold";
inline constexpr const char* kWarm = "warm";
inline constexpr const char* kSkipped = "skipped";
inline constexpr const char* kRecording = "recording";  // with the set-up
inline constexpr const char* kLayingOut = "laying_out";
inline constexpr const char* kJudging = "judging";

// Returns the id of a failure: from its kind and its cause alone, without the cause's numbers. So
// it is the same for every seed, and after an edit that moves an assertion to another line.
std::string IdOf(const faults::Failure& failure);

// A call that a finding turns on.
struct CallAtFault {
  faults::Sequence entry = 0;
  std::string call;
  std::string program;
  std::string operation;  // in words
  std::string file;
  std::optional<uint64_t> offset;
  std::optional<uint64_t> length;
  std::string fate;
  std::string rule;                // empty for a call that persists
  std::vector<std::string> stack;  // innermost first
};

// What --suggest has found.
struct Fix {
  std::vector<std::string> steps;
  bool verified = false;
  std::string detail;  // how it was verified, or why no sync helps
};

// What --confirm has found.
struct Confirmation {
  bool confirmed = false;
  std::string detail;
};

struct Finding {
  std::string id() const { return IdOf(failure); }
  // These two return the sides of the check that failed. Neither is empty.
  std::string expected() const;
  const std::string& seen() const { return failure.seen.empty() ? failure.message : failure.seen; }

  faults::Failure failure;
  uint64_t seed = 0;
  size_t operations = 0;  // of its run; or, in a ranked search, those that its crash harms
  std::vector<std::string> filesystems;  // on which its crashes are known to be possible
  std::vector<std::string> story;        // what each crash did
  std::string run;      // as a case, with its crashes planned unless the worker died
  bool repeats = true;  // false for a worker's death that need not be the run's doing
  uint64_t states = 0;  // that fail for its cause in a ranked search; otherwise zero
  Timeline timeline;
  std::vector<CallAtFault> calls;
  std::optional<CallAtFault> injected;  // the call of a real process that was made to fail
  std::string promise;                  // the line that it has broken, if promises are lines
  std::string judge_output;             // all that the judge printed for the failing state
  std::optional<Fix> fix;
  std::optional<Confirmation> confirmation;
  std::shared_ptr<const faults::Descriptor> attachment;  // of its case; not stored
};

struct RunResult {
  // Returns the first finding, or null. Only a ranked search can have more.
  const Finding* finding() const { return findings.empty() ? nullptr : findings.data(); }

  uint64_t digest = 0;  // of all that happened, and of no timing
  Tally tally;
  std::vector<Finding> findings;
  std::string error;  // why it has no verdict, and must be performed again
  // Reasons why finding nothing would be no pass. The search goes on all the same.
  std::set<std::string> doubts;
  std::set<std::string> warnings;
  // Of the findings that were known, by id: their failing states in a ranked search, and else one.
  Counts recurrences;

  // The rest is of a ranked search, and never leaves its process.
  bool is_cut_short = false;  // by an interrupt, or by the user's --time
  uint64_t floor_judged = 0;  // these three count crashes
  uint64_t floor_passed = 0;  // before the first that failed
  uint64_t floor_left = 0;
  bool has_more = false;  // states that a further step could check
  std::optional<faults::Coverage> coverage;
  double seconds_aside = 0;  // outside --time: the first recording, --suggest and --confirm
  std::string layout;        // of the states on a real disk
};

}  // namespace unplug::fuzz
