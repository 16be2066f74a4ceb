// Records one life of a store: starts it, sends the clients' requests, and notes the answers.
#pragma once

#include "faults/process/recording.h"
#include "fuzz/search/trace.h"
#include "fuzz/targets/driver/workspace.h"

namespace unplug::fuzz::driver {

// How a life finds the store.
struct Outset {
  faults::DiskState disk;
  oracle::KeyValueModel model;
  uint64_t requests = 0;  // of the lives before
  bool follows_crash = false;
  bool is_created = false;  // the driver has once said that it is ready
};

struct RecordedLife {
  faults::ProcessRecording recording;
  oracle::KeyValueModel model;
  uint64_t requests = 0;
  faults::Sequence created_at = faults::kNever;  // before this, the store was being created
  std::optional<faults::Failure> failure;
  std::vector<TraceEvent> events;
  // What the store was at from each entry on, such as "a write" or "its start".
  std::map<faults::Sequence, std::string> phases;
  std::vector<std::vector<faults::Sequence>> operations_begun;  // by client
  // The error of each kind of request that has always failed, by its phase.
  std::map<std::string, std::string> always_refused;
  Counts operations;
};

struct LifeOptions {
  bool closes = false;        // at its end
  bool counts_reads = false;  // so that they can be made to fail
  // How long the driver may owe an answer, and change no file. By default that is the scenario's.
  std::optional<Seconds> longest_silence;
};

// With no crash before it and no injected error, what goes wrong throws std::runtime_error.
// Otherwise it is the life's failure, or none if the error explains it.
RecordedLife RecordLife(Workspace& workspace, const Outset& outset, const Life& life,
                        const LifeOptions& options);

}  // namespace unplug::fuzz::driver
