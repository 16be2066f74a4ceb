// Records one life of PostgreSQL: once as it is, and once more for each injected error.
#pragma once

#include "fuzz/targets/postgres/client_loop.h"
#include "fuzz/targets/postgres/postgres_target.h"

namespace unplug::fuzz::postgres {

// One recording of a life, up to its end or its first failure.
struct RecordedLife {
  faults::ProcessRecording recording;
  ClientLog log;
  faults::Sequence ready_at = 0;  // before this, the server was recovering
  std::optional<faults::Failure> failure;
};

// In a life with errors to inject, each client performs the first half of its operations and
// disconnects. That is the warm-up, and each branch performs the second halves with one error.
class LifeRecorder {
 public:
  // What the lives of one run share. All of it outlives this object, as the life does.
  struct Context {
    const CampaignContext& campaign;
    const Knobs& knobs;
    ServerDirectories& dirs;
    RowMaker& rows;
    faults::FiberPool& fibers;
    Tally& tally;
  };

  // Prepares the life. `contents` is what the disk holds once it is recovered.
  LifeRecorder(const Context& context, const Life& life, faults::DiskState start,
               oracle::Contents contents);

  RecordedLife RecordTrunk();
  // The rest is for after that. An error of the life's counts the calls after the warm-up, modulo
  // those that were made. This returns its number among all calls, or nothing if none was made.
  std::optional<uint32_t> NumberOf(const faults::Injection& injection) const;
  SnapshotCache& snapshots() { return snapshots_; }
  // Takes an error with such a number.
  RecordedLife RecordBranch(faults::Injection injection, const faults::Snapshot* from);

 private:
  using CallCounts = std::array<uint32_t, faults::kCallKinds>;

  // Both add to the recorded life. After a failure no more operations are performed.
  void WarmUp(Server& server, RecordedLife& recorded);
  void Finish(Server& server, RecordedLife& recorded);
  RecordedLife NewRecordedLife() const;

  const Context& context_;
  const Life& life_;
  const faults::DiskState start_;
  const oracle::Contents contents_;
  const ServerSettings settings_;
  const bool has_errors_;
  std::array<Clients, 2> halves_;

  SnapshotCache snapshots_;
  std::optional<RecordedLife> warm_;  // at the snapshot
  CallCounts warm_calls_{};
  CallCounts later_calls_{};
};

}  // namespace unplug::fuzz::postgres
