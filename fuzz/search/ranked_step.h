// One step of a ranked campaign: a recording, and a search of its states.
#pragma once

#include "fuzz/search/crash_search.h"
#include "fuzz/search/later_runs.h"
#include "fuzz/search/runner.h"

namespace unplug::fuzz {

struct RankedStep {
  enum class Kind : uint8_t {
    kFloor,     // of the first recording, which has no error
    kRest,      // that recording's other states
    kVariant,   // the suspect points of a variant
    kError,     // the floor after an injected error, and then other states
    kSchedule,  // the same, for a recording with the stalls of the life's schedule
    kLater,     // the same, for what follows a crash
  };

  Kind kind{};
  Seconds time_limit = Seconds::max();  // what is left of the user's; it also cuts a judge short
  Allowance to_floor;
  Allowance beyond_floor;
  faults::Shard shard;
  LaterRun later;
  // Sees the step's recording first. For the floor's, it returns how many crashes have passed
  // before a resume.
  std::function<uint64_t(const RecordingPtr&)> on_recorded;
  bool keep_going = false;
  std::set<std::string> known;  // the ids of findings that need only be counted
};

// What a ranked campaign keeps from one step to the next.
struct RankedContext {
  RunContext run;
  std::shared_ptr<CrashSearch> floor_search;  // which kRest goes on with
  // Most states of a further schedule or a later life have come up before.
  std::shared_ptr<std::unordered_set<uint64_t>> keys = CrashSearchOptions().keys;
};

// Performs the step. `run` has one life, with the step's error or schedule. Throws UnreliableJudge.
RunResult PerformStep(const Target& target, const Run& run, RankedContext& context,
                      const RunOptions& options, const RankedStep& step);

}  // namespace unplug::fuzz
