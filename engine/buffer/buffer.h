// One buffer of the pool, and the state word that governs it. See README.md for the protocol.
#pragma once

#include "engine/env/latch.h"
#include "engine/storage/fork_file.h"

namespace unplug::engine {

struct BufferTag {
  ForkFile* file = nullptr;
  BlockNumber block{};
  friend bool operator==(const BufferTag&, const BufferTag&) = default;
};

class Buffer {
 public:
  // The state word: a pin count, a usage count and flags, always changed together.
  static constexpr uint32_t kPinMask = (1U << 20) - 1;
  static constexpr uint32_t kUsageOne = 1U << 20;
  static constexpr uint32_t kUsageMask = 7 * kUsageOne;
  static constexpr uint32_t kTagged = 1U << 24;  // in the mapping table
  static constexpr uint32_t kValid = 1U << 25;   // the bytes are the page
  static constexpr uint32_t kDirty = 1U << 26;
  static constexpr uint32_t kIo = 1U << 27;  // being read, written or added to its file
  static constexpr uint32_t kWaiters = 1U << 28;

  static uint32_t Pins(uint32_t state) { return state & kPinMask; }
  static uint32_t Usage(uint32_t state) { return (state & kUsageMask) / kUsageOne; }

  Buffer(Env& env, BufferId id, MutableBytes page)
      : env_(env),
        id_(id),
        page_(page),
        content_(env, LatchRank::kPage, WaitEvent::kBufferContent) {}

  Env& env() const { return env_; }
  BufferId id() const { return id_; }
  MutableBytes page() const { return page_; }
  Latch& content() { return content_; }
  uint32_t state() const { return state_.load(); }

  // Returns the page that it holds, which is stable for whoever holds a pin, or the latch of the
  // buffer's partition.
  const BufferTag& tag() const { return tag_; }
  PageId page_id() const { return tag_.file->PageAt(tag_.block); }

  // Moves the state from `seen` to `next` and wakes any waiters. False if it was not `seen`.
  bool TryChange(uint32_t seen, uint32_t next) {
    if (!state_.compare_exchange_strong(seen, next & ~kWaiters)) return false;
    if ((seen & kWaiters) != 0) env_.WakeAll(state_);
    return true;
  }

  template <typename Next>
  void Change(const Next& next) {
    for (uint32_t seen = state(); !TryChange(seen, next(seen));) seen = state();
  }

  void WaitForChange(uint32_t seen) {
    if (state_.compare_exchange_strong(seen, seen | kWaiters)) {
      const Statistics::Wait wait(env_.statistics(), WaitEvent::kBufferIo);
      env_.Wait(state_, seen | kWaiters, Env::kForever);
    }
  }

 private:
  friend class BufferPool;
  friend class MappingTable;

  Env& env_;
  const BufferId id_;
  const MutableBytes page_;
  WaitWord state_{0};
  Latch content_;
  uint64_t before_image_ = 0;  // its place in the physical log; guarded by the content lock
  BufferTag tag_;
  Buffer* next_in_bucket_ = nullptr;
};

}  // namespace unplug::engine
