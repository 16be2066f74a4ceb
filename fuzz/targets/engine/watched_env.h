// A simulated Env with the oracle's watches on it.
#pragma once

#include "engine/session/database.h"
#include "fuzz/targets/engine/sim_env.h"
#include "oracle/buffer_watch.h"
#include "oracle/durability_watch.h"
#include "oracle/halt_watch.h"
#include "oracle/lock_watch.h"
#include "oracle/snapshot_watch.h"
#include "oracle/violation.h"

namespace unplug::fuzz {

// Turns a violation into the end of the simulation. Safe to call from the engine's destructors.
template <typename Checks>
void Watch(faults::Scheduler& scheduler, const Checks& checks, bool in_engine = false) {
  if (scheduler.failed()) return;
  try {
    checks();
  } catch (const oracle::Violation& violation) {
    faults::Failure failure = violation.failure();
    if (in_engine) failure.source = scheduler.source();
    scheduler.Fail(std::move(failure));
  }
}

// Nothing may be written to the disk once this is gone.
class WatchedEnv {
 public:
  // Makes an environment whose events the oracle watches. `options` may have an observer of its
  // own.
  WatchedEnv(faults::Scheduler& scheduler, faults::Disk& disk,
             const engine::DatabaseOptions& engine_options, SimEnv::Options options);
  WatchedEnv(const WatchedEnv&) = delete;
  WatchedEnv& operator=(const WatchedEnv&) = delete;

  SimEnv& env() { return env_; }
  // Checks that a task between two transactions holds nothing.
  void CheckIdle(faults::TaskId task) const;
  // Checks, once the engine is gone, that nothing is held and that its statistics agree with its
  // events.
  void CheckEnd();

 private:
  SimEnv::Options WithWatches(faults::Scheduler& scheduler, SimEnv::Options options);

  oracle::DurabilityWatch durability_;
  oracle::BufferWatch buffers_;
  oracle::LockWatch locks_;
  oracle::SnapshotWatch snapshots_;
  oracle::HaltWatch halt_;
  uint64_t extended_blocks_ = 0;
  uint64_t snapshots_taken_ = 0;
  SimEnv env_;
};

}  // namespace unplug::fuzz
