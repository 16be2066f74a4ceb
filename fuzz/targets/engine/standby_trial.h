// A standby beside the engine under test, with a disk and crashes of its own.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fuzz/search/run.h"
#include "fuzz/search/target.h"
#include "fuzz/targets/engine/client.h"
#include "fuzz/targets/engine/watched_env.h"

namespace unplug::fuzz {

// It runs in the primary's scheduler, over a link that delays, cuts up and drops. It lives in
// episodes: after each, the search may crash its disk. Each such state is promoted and judged, and
// the standby goes on from one.
// Its disk gets some of the life's errors, and in some episodes a copy is promoted while it
// receives. When the primary crashes, it goes on from what it had at that moment, as after a kill.
class StandbyTrial {
 public:
  struct Primary {
    const LifeContext& context;
    oracle::CommitHistory& history;
    const bool& done;  // no client is left
  };
  using EnvOptions = std::function<SimEnv::Options(uint64_t seed)>;

  StandbyTrial(const Run& run, const TrialContext& context, engine::DatabaseOptions options);

  // Goes back to the point at which the life before crashed. Call it at the start of each life.
  void Rewind(faults::Sequence point);
  // Returns once the primary is done or has stopped. Failed checks throw a Violation.
  void RunBeside(const Primary& primary, const Life& life, const EnvOptions& env_options);

 private:
  struct Episode {
    // How far into the history a reader had seen by then.
    size_t ShownBefore(faults::Sequence point) const;

    std::optional<faults::Journal> journal;
    std::vector<std::pair<faults::Sequence, size_t>> shown;
  };
  // What the standby had done when the primary's journal was so long.
  struct Moment {
    faults::Sequence primary_point;
    std::shared_ptr<const Episode> episode;
    faults::Sequence point;
  };
  class StandbyLife;

  void GoOnFrom(const Episode& episode, faults::Sequence point);

  const Run& run_;
  const TrialContext& context_;
  engine::DatabaseOptions options_;
  faults::DiskState disk_;
  size_t shown_ = 0;
  std::vector<Moment> moments_;  // of the latest life
};

}  // namespace unplug::fuzz
