// Sets up the disk under test, and records a scenario's programs on it.
#pragma once

#include "faults/process/recorder.h"
#include "fuzz/targets/process/program/scratch.h"

namespace unplug::fuzz {

// How one recording of a scenario differs from another.
struct RecordOptions {
  const faults::Profile* profile = &faults::kPosix;
  std::vector<faults::Injection> injections;
  std::string criu;  // for snapshots
  // Taken while the command ran. The recording goes on from there, and no setup runs.
  const faults::Snapshot* from = nullptr;
  // Called again and again while the command runs.
  std::function<void(faults::Recorder&)> meanwhile;
  std::shared_ptr<faults::Stacks> stacks = std::make_shared<faults::Stacks>();
};

// Sets up the disk, and records the scenario once. Throws std::runtime_error if a program is
// missing, fails or hangs, or if no file was changed; but after an injected error, none of that is
// wrong.
faults::ProcessRecording RecordScenario(const Scenario& scenario, Scratch& scratch,
                                        const Monitor& monitor, const RecordOptions& options = {});

// Returns the first few paths, with commas between them.
std::string SomePaths(const std::vector<std::string>& paths);

}  // namespace unplug::fuzz
