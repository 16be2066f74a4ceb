// Checkpoints: making the data files stand in for the WAL so far, beside running clients.
#pragma once

#include "engine/buffer/buffer_pool.h"
#include "engine/txn/transactions.h"

namespace unplug::engine {

class Checkpointer {
 public:
  enum class Occasion : uint8_t {
    kRunning,
    kShutdown,  // no client is left, and nothing is logged afterwards
  };

  Checkpointer(DataDirectory& directory, const Control& control, RelationStore& store,
               BufferPool& pool, Transactions& transactions)
      : directory_(directory),
        store_(store),
        pool_(pool),
        transactions_(transactions),
        latch_(directory.env()),
        control_(control) {}

  // Checkpoints take turns. One that fails leaves the one before it in force.
  void Run(Occasion occasion = Occasion::kRunning);

 private:
  Control MakeDurable(const std::vector<RelationPtr>& dropped);

  DataDirectory& directory_;
  RelationStore& store_;
  BufferPool& pool_;
  Transactions& transactions_;
  Latch latch_;
  const Control control_;
};

}  // namespace unplug::engine
