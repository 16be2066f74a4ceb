// One client's way into the buffer pool: pinning pages and extending files.
#pragma once

#include "engine/buffer/buffer_pool.h"

namespace unplug::engine {

// Belongs to one task. Must outlive its pins, and not outlive the pool.
class BufferClient {
 public:
  struct Extension {
    Pin first;       // a zero page, locked exclusively before anyone else could see it
    uint32_t count;  // the blocks that were added from it on
  };

  // A client of a local pool is cancelled with its session's `shared` one.
  explicit BufferClient(BufferPool& pool, BufferClient* shared = nullptr)
      : pool_(pool), cancelled_(shared != nullptr ? shared->cancelled_ : own_cancelled_) {
    ++pool_.clients_;
  }
  BufferClient(const BufferClient&) = delete;
  BufferClient& operator=(const BufferClient&) = delete;
  ~BufferClient() { --pool_.clients_; }

  BufferPool& pool() const { return pool_; }
  Env& env() const { return pool_.env(); }
  const Holdings& holdings() const { return holdings_; }

  // Returns the flag that cancels this client. While it is set, each Read throws kCancelled. Any
  // task may set it.
  std::atomic<bool>& cancelled() const { return cancelled_; }

  // Pins an existing block. Throws kCorrupt if a page on disk is damaged.
  Pin Read(ForkFile& file, BlockNumber block, Ring* ring = nullptr);
  // Pins and exclusively locks an existing block that the caller will overwrite, without looking at
  // what the disk holds.
  Pin ReadForOverwrite(ForkFile& file, BlockNumber block, Ring* ring = nullptr);

  // Adds between 1 and `count` blocks: no more than the pool allows, or than this client's fair
  // share of pins. A failed extension can be repeated.
  Extension ExtendBy(ForkFile& file, uint32_t count, Ring* ring = nullptr);
  // Makes the file at least `size` blocks long.
  void ExtendTo(ForkFile& file, BlockNumber size);

 private:
  Pin Map(const BufferTag& tag, Ring* ring);
  std::vector<Pin> TakeZeroedVictims(uint32_t count, Ring* ring);
  // Adds blocks to the relation. Never grows the file past `limit`, and so may add nothing.
  Extension Extend(ForkFile& file, uint32_t count, BlockNumber limit, Ring* ring);

  BufferPool& pool_;
  Holdings holdings_;
  std::atomic<bool> own_cancelled_{false};
  std::atomic<bool>& cancelled_;
};

}  // namespace unplug::engine
