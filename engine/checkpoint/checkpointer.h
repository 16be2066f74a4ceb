// Checkpoints: making the data files stand in for the WAL so far, beside running clients.
#pragma once

#include <functional>
#include <optional>

#include "engine/buffer/buffer_pool.h"
#include "engine/txn/transactions.h"

namespace unplug::engine {

// Checkpoints take turns. One that fails leaves the one before it in force.
class Checkpointer {
 public:
  enum class Occasion : uint8_t {
    kRunning,
    kShutdown,  // no client is left, and nothing is logged afterwards
  };

  // Makes the checkpointer. `physical_log` says whether a primary keeps one.
  Checkpointer(DataDirectory& directory, const Control& control, RelationStore& store,
               BufferPool& pool, Transactions& transactions, bool physical_log)
      : directory_(directory),
        store_(store),
        pool_(pool),
        transactions_(transactions),
        latch_(directory.env(), LatchRank::kCheckpoint),
        control_(control),
        physical_log_(physical_log) {}

  // Leaves the directory a primary's.
  void Run(Occasion occasion = Occasion::kRunning);
  // Does the same, and lets no other begin until `then` has returned.
  void RunThen(const std::function<void(const Control&)>& then);
  // Makes a standby's checkpoint, between two records.
  void RestartPoint(WalPosition replayed);
  // For a standby, whose flush marks are its primary's: has the control file say how far its own
  // WAL is durable, so that damage before that is not taken for a torn end.
  void NoteDurableWal();

 private:
  Control Perform(Occasion occasion, std::optional<WalPosition> replayed);
  Control MakeDurable(const CheckpointScope& scope, std::optional<WalPosition> replayed);

  DataDirectory& directory_;
  RelationStore& store_;
  BufferPool& pool_;
  Transactions& transactions_;
  Latch latch_;
  Control control_;  // as it was last written; guarded by the latch
  const bool physical_log_;
};

}  // namespace unplug::engine
