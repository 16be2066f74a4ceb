// CRIU's snapshots of a recording with no error, from which a run with an injected error can start.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "faults/process/criu.h"
#include "faults/process/recorder.h"
#include "fuzz/case/options.h"
#include "fuzz/search/monitor.h"

namespace unplug::fuzz {

// How a run with an injected error comes to the call that fails.
enum class Branching : uint8_t {
  kAuto,  // with CRIU where that works and saves time
  kCriu,
  kFromStart,
};
Option BranchOption();
// Reads that option. Throws BadInput.
Branching BranchingOf(const Settings& settings);

// Returns the program to take snapshots with, or an empty text if each run is to be made from the
// start. Says why if that is not what was asked for, and throws CriuError if CRIU was demanded.
std::string CriuFor(Branching branching, const Monitor& monitor);

// Where CRIU fails, each function tells the monitor and does without, unless CRIU was demanded.
class SnapshotCache {
 public:
  SnapshotCache(Branching branching, Monitor monitor)
      : branching_(branching), monitor_(std::move(monitor)) {}

  size_t size() const { return snapshots_.size(); }
  // Adds a snapshot of the recording under way, if it can.
  void Take(faults::Recorder& recorder);
  // Says that the recording is over, and gives up if no try has given a snapshot.
  void EndRecording();
  // Forgets all snapshots, for this reason.
  void GiveUp(const std::string& reason);
  void Clear() { snapshots_.clear(); }

  // Calls `record` with the latest snapshot that is not past the call, or else with null for a run
  // from the start. Returns whether a snapshot was used.
  bool Branch(faults::Call call, uint32_t number,
              const std::function<void(const faults::Snapshot*)>& record);

 private:
  Branching branching_;
  Monitor monitor_;
  std::vector<faults::Snapshot> snapshots_;
  std::string trouble_;
};

}  // namespace unplug::fuzz
