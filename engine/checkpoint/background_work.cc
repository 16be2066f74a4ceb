#include "engine/checkpoint/background_work.h"

namespace unplug::engine {

BackgroundWork::BackgroundWork(Env& env, Wal& wal, uint64_t flush_delay_us,
                               std::function<void()> checkpoint)
    : env_(env),
      wal_(wal),
      checkpoint_(std::move(checkpoint)),
      flush_delay_us_(flush_delay_us),
      flush_wanted_(env),
      checkpoint_task_(env.Spawn("checkpointer", [this] { CheckpointLoop(); })),
      flush_task_(env.Spawn("wal flusher", [this] { FlushLoop(); })),
      write_task_(env.Spawn("wal writer", [this] { WriteLoop(); })) {}

BackgroundWork::~BackgroundWork() {
  stopping_ = 1;
  env_.WakeAll(stopping_);
  wal_.growth().Notify();
  wal_.backlog().Notify();
  flush_wanted_.Notify();
}

void BackgroundWork::CheckpointLoop() {
  for (uint32_t epoch = wal_.growth().epoch(); stopping_ == 0; epoch = wal_.growth().epoch()) {
    if (wal_.checkpoint_due()) {
      env_.Hit(Probe::kAutomaticCheckpoint);
      IgnoringErrors(checkpoint_);
    }
    wal_.growth().Wait(epoch);
  }
}

void BackgroundWork::WriteLoop() {
  for (uint32_t served = 0; stopping_ == 0;) {
    wal_.backlog().Wait(served);
    served = wal_.backlog().epoch();
    if (stopping_ == 0) IgnoringErrors([&] { wal_.WriteBehind(); });
  }
}

void BackgroundWork::FlushLoop() {
  for (uint32_t served = 0; stopping_ == 0;) {
    flush_wanted_.Wait(served);
    env_.Wait(stopping_, 0, flush_delay_us_);
    served = flush_wanted_.epoch();
    if (stopping_ == 0) IgnoringErrors([&] { wal_.Flush(wal_.end()); });
  }
}

}  // namespace unplug::engine
