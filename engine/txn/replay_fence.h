// Keeps a standby's readers and its replay out of each other's way.
#pragma once

#include "engine/env/latch.h"

namespace unplug::engine {

// A reader is inside for one step, such as fetching a row, and holds no pin between two steps. So
// replay waits only briefly, however long the reader's client takes.
class ReplayFence {
 public:
  explicit ReplayFence(Env& env)
      : turnstile_(env, LatchRank::kFenceTurnstile), inside_(env, LatchRank::kFence) {}

  LatchGuard Enter() {
    const LatchGuard turn(turnstile_, LatchMode::kShared);
    return LatchGuard(inside_, LatchMode::kShared);
  }
  // Shuts readers out. New readers wait at the turnstile, so that a stream of them cannot starve
  // replay.
  LatchGuard Close() {
    const LatchGuard turn(turnstile_);
    return LatchGuard(inside_);
  }

 private:
  Latch turnstile_;
  Latch inside_;
};

}  // namespace unplug::engine
