#include "engine/env/latch.h"

namespace unplug::engine {

bool Latch::TryAcquire(LatchMode mode, Where where) {
  return Take(mode, EventKind::kLatchTried, where);
}

bool Latch::Take(LatchMode mode, EventKind report, Where where) {
  env_.Preempt(where);
  uint32_t word = word_.load(std::memory_order_relaxed);
  while (Admits(word, mode)) {
    const uint32_t taken = mode == LatchMode::kShared ? word + 1 : word | kWriter;
    if (word_.compare_exchange_strong(word, taken, std::memory_order_acquire)) {
      env_.Report({.kind = report, .count = Raw(rank_)}, where);
      return true;
    }
  }
  return false;
}

void Latch::Acquire(LatchMode mode, Where where) {
  while (!Take(mode, EventKind::kLatchTaken, where)) {
    uint32_t word = word_.load();
    if (!Admits(word, mode) && word_.compare_exchange_strong(word, word | kWaiters)) {
      const Statistics::Wait wait(env_.statistics(), event_);
      env_.Wait(word_, word | kWaiters, Env::kForever);
    }
  }
}

void Latch::Release(LatchMode mode) {
  env_.Report({.kind = EventKind::kLatchReleased, .count = Raw(rank_)});
  const uint32_t share = mode == LatchMode::kShared ? 1 : kWriter;
  if (word_.fetch_sub(share) - share == kWaiters) {
    word_.fetch_and(~kWaiters);
    env_.WakeAll(word_);
  }
}

void Signal::Wait(uint32_t epoch, uint64_t timeout_us) {
  ++waiters_;
  env_.Wait(epoch_, epoch, timeout_us);
  --waiters_;
}

void Signal::Notify() {
  ++epoch_;
  if (waiters_.load() > 0) env_.WakeAll(epoch_);
}

}  // namespace unplug::engine
