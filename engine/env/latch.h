// Locks and signals built on Env's waiting, so that threads and fibers run the same code.
#pragma once

#include <utility>

#include "engine/env/env.h"

namespace unplug::engine {

enum class LatchMode : uint8_t { kShared, kExclusive };

// A reader-writer lock. Not reentrant. Take it through a LatchGuard.
class Latch {
 public:
  explicit Latch(Env& env) : env_(env) {}

  bool TryAcquire(LatchMode mode);
  void Acquire(LatchMode mode);
  void Release(LatchMode mode);

 private:
  Env& env_;
  WaitWord word_{0};
};

class [[nodiscard]] LatchGuard {
 public:
  LatchGuard() = default;
  explicit LatchGuard(Latch& latch, LatchMode mode = LatchMode::kExclusive)
      : latch_(&latch), mode_(mode) {
    latch.Acquire(mode);
  }
  LatchGuard(LatchGuard&& other) noexcept
      : latch_(std::exchange(other.latch_, nullptr)), mode_(other.mode_) {}
  LatchGuard& operator=(LatchGuard&& other) noexcept {
    Release();
    latch_ = std::exchange(other.latch_, nullptr);
    mode_ = other.mode_;
    return *this;
  }
  ~LatchGuard() { Release(); }

  // An empty guard if the latch is busy.
  static LatchGuard Try(Latch& latch, LatchMode mode = LatchMode::kExclusive) {
    LatchGuard guard;
    guard.mode_ = mode;
    if (latch.TryAcquire(mode)) guard.latch_ = &latch;
    return guard;
  }

  void Release() {
    if (latch_ != nullptr) std::exchange(latch_, nullptr)->Release(mode_);
  }
  explicit operator bool() const { return latch_ != nullptr; }
  LatchMode mode() const { return mode_; }

 private:
  Latch* latch_ = nullptr;
  LatchMode mode_ = LatchMode::kExclusive;
};

// Tells waiters that something changed. Read the epoch, check the condition, then wait: a Notify
// in between is not lost.
class Signal {
 public:
  explicit Signal(Env& env) : env_(env) {}

  uint32_t epoch() const { return epoch_.load(); }
  void Wait(uint32_t epoch, uint64_t timeout_us = Env::kForever);
  void Notify();

 private:
  Env& env_;
  WaitWord epoch_{0};
  std::atomic<uint32_t> waiters_{0};
};

}  // namespace unplug::engine
