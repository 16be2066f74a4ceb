// How a run is performed, and who follows it meanwhile. None of this goes into its case.
#pragma once

#include "fuzz/search/monitor.h"
#include "fuzz/search/recording.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz {

// A fault has taken effect while an operation was in flight.
struct Situation {
  enum class Phase : uint8_t {
    kStartUp,    // before a life's first promise
    kFirstLife,  // after it
    kLaterLife,
    kRecovery,  // from a crash of that life
  };
  static constexpr size_t kPhases = 4;

  std::optional<uint32_t> operation;  // its kind, or nothing if there was none
  faults::Fault fault{};
  Phase phase{};
};

// Any function may be empty.
struct RunObserver {
  // Is told each life, and the recovery that fails.
  TraceSink trace;
  // Gets the crash state that fails, or the page cache of the life that does.
  std::function<void(const faults::Image&)> on_failing_disk;
  std::function<void(const Situation&)> on_situation;
  // Gets a hash for each thing that a guided search should tell apart, and the life that had it.
  std::function<void(uint64_t feature, size_t life)> on_feature;
  // Gets the result so far, after each state of a ranked search.
  std::function<void(const RunResult&)> on_progress;
  // Whether nobody waits for the result any more. The run then clears up and ends.
  std::function<bool()> has_left;
  bool traces_all = false;  // each recovery, and with no chapters
};

// What to do about a finding, beyond explaining it.
struct Advice {
  bool is_wanted() const { return suggest || !confirm_on.empty(); }

  bool suggest = false;
  std::string confirm_on;  // a file system, or empty
  Budget budget;           // for the search that verifies a suggestion
};

struct RunOptions {
  RunObserver observer;
  Advice advice;
  std::set<std::string> accepted;  // the ids of findings that do not end a ranked search
  // The ids of findings that this campaign has. Where runs are of real processes, explaining one
  // again would take longer than the run, so it is only counted and the run goes on.
  std::set<std::string> known;
};

}  // namespace unplug::fuzz
