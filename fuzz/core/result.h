// What a run, or many, came to.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "faults/scheduler.h"
#include "fuzz/core/story.h"

namespace unplug::fuzz {

using Counts = std::map<std::string, uint64_t>;

struct Tally {
  void Add(const Tally& other);

  uint64_t crash_states = 0;  // recovered and judged
  uint64_t most_lives = 0;    // of any one run
  Counts faults;              // that took effect
  Counts lying_disk;          // states by verdict
  Counts probes;
  Counts operations;
  Counts sync_sites;
  Counts branches;  // the injected errors of real processes, under one of these two
};

inline constexpr const char* kRestored = "criu";
inline constexpr const char* kRerun = "rerun";

// From the kind and the cause alone, without the cause's numbers. So it is the same for every seed,
// and after an edit that moves an assertion to another line.
std::string IdOf(const faults::Failure& failure);

struct Finding {
  std::string id() const { return IdOf(failure); }
  // Neither is empty.
  std::string expected() const;
  const std::string& seen() const { return failure.seen.empty() ? failure.message : failure.seen; }

  faults::Failure failure;
  uint64_t seed = 0;
  size_t operations = 0;
  std::vector<std::string> filesystems;  // on which its crashes are known to be possible
  std::vector<std::string> story;        // what each crash did
  std::string run;      // as a case, with its crashes planned unless the worker died
  bool repeats = true;  // false for a worker's death that need not be the run's doing
  Timeline timeline;    // only of real processes, whose run cannot be performed again to tell it
};

struct RunResult {
  uint64_t digest = 0;  // of all that happened, and of no timing
  Tally tally;
  std::optional<Finding> finding;
  std::string obstacle;  // why it has no verdict, if that is so
  std::set<std::string> warnings;
};

}  // namespace unplug::fuzz
