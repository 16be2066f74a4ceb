// Sets up the disk under test, and records a scenario's programs on it.
#pragma once

#include "fuzz/targets/process/program/scenario_processes.h"

namespace unplug::fuzz {

// What follows a crash.
struct AfterCrash {
  faults::DiskState disk;
  bool only_recovers = false;
  size_t life = 2;   // they count from one
  std::string acks;  // the lines of the lives before
};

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
  bool counts_reads = false;
  faults::StallChooser stalls;
  // The recording starts there, with no setup, and has the scenario's restart for its command.
  std::optional<AfterCrash> after_crash;
};

// Sets up the disk, and records the scenario once. Throws ProgramFailure, unless an error has been
// injected, and std::runtime_error for any other trouble.
faults::ProcessRecording RecordScenario(const Scenario& scenario, Scratch& scratch,
                                        const Monitor& monitor, const RecordOptions& options = {});

// Only sets up the disk, and returns what it then holds.
faults::Image SetUpDisk(const Scenario& scenario, Scratch& scratch, const Monitor& monitor);

// Returns that advice for a program, with the files that it has written elsewhere.
std::string WhereFilesMustLie(const faults::ProcessRecording& recording);

// Returns the first few paths, with commas between them.
std::string SomePaths(const std::vector<std::string>& paths);

}  // namespace unplug::fuzz
