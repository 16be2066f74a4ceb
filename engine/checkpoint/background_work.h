// The tasks that no client asks for: checkpoints when the WAL has grown, flushes behind
// asynchronous commits, and writes of the WAL behind a long load.
#pragma once

#include "engine/wal/wal.h"

namespace unplug::engine {

// The tasks run from construction to destruction, and sleep while there is nothing to do.
class BackgroundWork {
 public:
  BackgroundWork(Env& env, Wal& wal, uint64_t flush_delay_us, std::function<void()> checkpoint);
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  ~BackgroundWork();

  // Has the WAL flushed within the delay.
  void FlushSoon() { flush_wanted_.Notify(); }

 private:
  void CheckpointLoop();
  void FlushLoop();
  void WriteLoop();

  Env& env_;
  Wal& wal_;
  const std::function<void()> checkpoint_;
  const uint64_t flush_delay_us_;
  Signal flush_wanted_;
  WaitWord stopping_{0};
  std::unique_ptr<Task> checkpoint_task_;
  std::unique_ptr<Task> flush_task_;
  std::unique_ptr<Task> write_task_;
};

}  // namespace unplug::engine
