// Records one life of PostgreSQL: once as it is, and once more for each injected error.
#pragma once

#include "fuzz/targets/postgres/campaign_context.h"
#include "fuzz/targets/postgres/client_loop.h"
#include "fuzz/targets/postgres/knobs.h"

namespace unplug::fuzz::postgres {

// Whether it says no more than that rows are wrong, in a table, an index or a map. That looks the
// same whatever its cause.
bool IsOfRows(const faults::Failure& failure);

// One recording of a life, up to its end or its first failure.
struct RecordedLife {
  // Adds any failed call to the cause of wrong rows.
  void Qualify(faults::Failure& found) const;

  faults::ProcessRecording recording;
  ClientLog log;
  faults::Sequence ready_at = 0;  // before this, the server was recovering
  std::optional<faults::Failure> failure;
  ServerLog server_log;
};

// What the lives of one run share. All of it outlives them.
struct RunParts {
  const CampaignContext& campaign;
  const Knobs& knobs;
  const ClusterSetup& setup;
  ServerDirectories& dirs;
  RunMemory& memory;
  faults::FiberPool& fibers;
  Tally& tally;
};

// How a life finds the cluster.
struct Outset {
  faults::DiskState disk;
  oracle::Contents contents;  // once it is recovered
  Node writer{};
  bool is_first_life = true;
};

// A life with errors to inject, or with an intermission, has two halves: each client performs the
// first half of its operations and disconnects. Each branch performs the second halves with one
// error.
class LifeRecorder {
 public:
  // The life outlives this object.
  LifeRecorder(const RunParts& parts, const Life& life, Outset outset);

  RecordedLife RecordTrunk();
  // The rest is for after that. An error of the life's picks one of the places in PostgreSQL that
  // have made such a call in the second half, and one of its calls. This aims the next branch
  // there, and returns a number for the snapshots; or nothing if no such call was made.
  std::optional<uint32_t> Aim(const faults::Injection& injection);
  faults::StackId aimed_place() const { return aim_.first; }
  SnapshotCache& snapshots() { return snapshots_; }
  RecordedLife RecordBranch(faults::Injection injection, const faults::Snapshot* from);

 private:
  // These add to the recorded life. After a failure no more operations are performed.
  void StartUp(Server& server, RecordedLife& recorded);
  void PerformHalf(size_t half, Server& server, RecordedLife& recorded);
  void HoldIntermission(Server& server, RecordedLife& recorded);
  void Finish(Server& server, RecordedLife& recorded);
  void RunAlone(Server& server, RecordedLife& recorded, const std::function<void(Client&)>& work);
  // Takes words for a script or a query of the user's that has failed.
  void FailUserScript(const std::string& words, const char* kind, RecordedLife& recorded) const;

  RecordedLife NewRecordedLife() const;
  ClientContext ContextOf(Server& server, RecordedLife& recorded) const;

  const RunParts& parts_;
  const Life& life_;
  const Outset outset_;
  const Intermission intermission_;
  const bool has_errors_;
  std::array<Clients, 2> halves_;

  SnapshotCache snapshots_;
  std::optional<RecordedLife> warm_;  // at the snapshot
  std::array<uint32_t, faults::kCallKinds> warm_calls_{};
  std::vector<faults::FallibleCall> later_calls_;
  std::pair<faults::StackId, uint32_t> aim_;  // a place, and the number of its call
};

}  // namespace unplug::fuzz::postgres
