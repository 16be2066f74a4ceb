// Keeps a standby's readers and its replay out of each other's way.
#pragma once

#include "engine/env/latch.h"
#include "engine/storage/halt.h"

namespace unplug::engine {

// A reader is inside for one step, such as fetching a row, and holds no pin between two steps. So
// replay waits only briefly, however long the reader's client takes.
class ReplayFence {
 public:
  ReplayFence(Env& env, const Halt& halt)
      : halt_(halt), turnstile_(env, LatchRank::kFenceTurnstile), inside_(env, LatchRank::kFence) {}

  // Throws if the engine has stopped, since replay may then have left a change half done.
  LatchGuard Enter() {
    const LatchGuard turn(turnstile_, LatchMode::kShared);
    LatchGuard inside(inside_, LatchMode::kShared);
    halt_.Check();
    return inside;
  }
  // Shuts readers out. New readers wait at the turnstile, so that a stream of them cannot starve
  // replay.
  LatchGuard Close() {
    const LatchGuard turn(turnstile_);
    return LatchGuard(inside_);
  }

 private:
  const Halt& halt_;
  Latch turnstile_;
  Latch inside_;
};

}  // namespace unplug::engine
