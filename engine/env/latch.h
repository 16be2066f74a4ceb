// Locks and signals built on Env's waiting, so that threads and fibers run the same code.
#pragma once

#include <utility>

#include "engine/env/env.h"
#include "engine/env/error.h"
#include "engine/format/latch_rank.h"

namespace unplug::engine {

enum class LatchMode : uint8_t { kShared, kExclusive };

// A reader-writer lock. Not reentrant. Take it through a LatchGuard.
class Latch {
 public:
  explicit Latch(Env& env, LatchRank rank = LatchRank::kLeaf, WaitEvent event = WaitEvent::kLatch)
      : env_(env), rank_(rank), event_(event) {}

  bool TryAcquire(LatchMode mode, Where where);
  void Acquire(LatchMode mode, Where where);
  void Release(LatchMode mode);
  // Whether any task holds it, in at least this mode.
  bool IsHeld(LatchMode mode) const {
    const uint32_t holders = mode == LatchMode::kShared ? kWriter | kReaders : kWriter;
    return (word_.load(std::memory_order_relaxed) & holders) != 0;
  }

 private:
  static constexpr uint32_t kWriter = 1U << 31;
  static constexpr uint32_t kWaiters = 1U << 30;
  static constexpr uint32_t kReaders = kWaiters - 1;

  static bool Admits(uint32_t word, LatchMode mode) {
    return (word & (mode == LatchMode::kShared ? kWriter : kWriter | kReaders)) == 0;
  }

  bool Take(LatchMode mode, EventKind report, Where where);

  Env& env_;
  WaitWord word_{0};
  const LatchRank rank_;
  const WaitEvent event_;
};

class [[nodiscard]] LatchGuard {
 public:
  LatchGuard() = default;
  explicit LatchGuard(Latch& latch, LatchMode mode = LatchMode::kExclusive,
                      Where where = Where::current())
      : latch_(&latch), mode_(mode) {
    latch.Acquire(mode, where);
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

  // Takes the latch, or returns an empty guard if it is busy.
  static LatchGuard Try(Latch& latch, LatchMode mode = LatchMode::kExclusive,
                        Where where = Where::current()) {
    LatchGuard guard;
    guard.mode_ = mode;
    if (latch.TryAcquire(mode, where)) guard.latch_ = &latch;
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

// Data that a latch protects. Each use asserts that the latch is held, because the simulator
// switches tasks only at its steps: between two of them a missing lock would do no harm there, and
// would be a data race on real threads.
template <typename T>
class Guarded {
 public:
  template <typename... Args>
  explicit Guarded(const Latch& latch, Args&&... args)
      : latch_(latch), value_(std::forward<Args>(args)...) {}

  const T& read(Where where = Where::current()) const {
    Require(LatchMode::kShared, where);
    return value_;
  }
  T& write(Where where = Where::current()) {
    Require(LatchMode::kExclusive, where);
    return value_;
  }
  // Returns the value without the latch. For start-up, before there is a second task, and for the
  // one task that ever changes it to read.
  T& alone() { return value_; }

 private:
  void Require(LatchMode mode, Where where) const {
    if (!latch_.IsHeld(mode))
      FailAssertion("the latch is held", where.file_name(), static_cast<int>(where.line()));
  }

  const Latch& latch_;
  T value_;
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
