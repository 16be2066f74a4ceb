// Makes the crashes on the way to a failing one fewer and simpler, for real processes. Each try
// records the later lives anew.
#pragma once

#include "fuzz/search/crash_search.h"
#include "fuzz/search/later_runs.h"

namespace unplug::fuzz {

// A crash that fails, with the crashes before it, and the search that has found it.
struct ChainedDefect {
  CrashChain before;
  std::shared_ptr<CrashSearch> search;
  Defect defect;
};

struct ChainShrinkHooks {
  // Performs the run. Returns null if the state that it starts from does not pass, or if it fails.
  std::function<RecordingPtr(const LaterRun&)> record;
  // Looks for a defect of the recording that has this id, and tries the given crash first.
  std::function<std::optional<ChainedDefect>(const RecordingPtr&, const PlannedCrash&,
                                             const std::string& id)>
      find;
};

// Returns the simplest chain found within a few seconds that leads to the same finding. The end of
// the user's time, or an interrupt, only ends that early.
ChainedDefect ShrinkChain(ChainedDefect found, const ChainShrinkHooks& hooks);

}  // namespace unplug::fuzz
