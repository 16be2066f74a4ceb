// Records one life of PostgreSQL: once as it is, and once more for each injected error.
#pragma once

#include "fuzz/targets/postgres/chorus.h"
#include "fuzz/targets/postgres/postgres_target.h"

namespace unplug::fuzz::postgres {

// One recording of a life, up to its end or its first failure.
struct Course {
  faults::Recording recording;
  Minutes minutes;
  faults::Sequence ready_at = 0;  // before this, the server was recovering
  std::optional<faults::Failure> failure;
};

// In a life with errors to inject, each client performs the first half of its operations and
// disconnects. That is the warm-up, and each branch performs the second halves with one error.
class LifeRecorder {
 public:
  // What the lives of one run share. All of it outlives this object, as the life does.
  struct Supplies {
    const Ground& ground;
    const Knobs& knobs;
    Site& site;
    RowMaker& rows;
    faults::FiberPool& fibers;
    Tally& tally;
  };

  // `contents` is what the disk holds once it is recovered.
  LifeRecorder(const Supplies& supplies, const Life& life, faults::DiskState start,
               oracle::Contents contents);

  // Those of the life's that a recorder can make.
  const std::vector<faults::Injection>& injections() const { return injections_; }

  Course RecordTrunk();
  // After the trunk. The injection counts the calls after the warm-up, modulo those that the trunk
  // made. Nothing if it made none.
  std::optional<Course> RecordBranch(faults::Injection injection);

 private:
  using CallCounts = std::array<uint32_t, faults::kCallKinds>;

  // Both add to the course. After a failure no more operations are performed.
  void WarmUp(Server& server, Course& course);
  void Finish(Server& server, Course& course);
  void TakeSnapshot(Server& server);
  Course NewCourse() const;

  const Supplies& supplies_;
  const Life& life_;
  const faults::DiskState start_;
  const oracle::Contents contents_;
  const ServerSettings settings_;
  std::vector<faults::Injection> injections_;
  std::array<Clients, 2> halves_;

  std::optional<faults::Snapshot> snapshot_;
  std::optional<Course> warm_;  // at that moment
  CallCounts later_calls_{};
};

}  // namespace unplug::fuzz::postgres
