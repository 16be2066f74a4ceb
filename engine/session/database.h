// One running engine.
#pragma once

#include <optional>

#include "engine/catalog/catalog.h"
#include "engine/checkpoint/background_work.h"
#include "engine/txn/table_locks.h"

namespace unplug::engine {

struct DatabaseOptions {
  Geometry geometry;  // used only for a new directory
  WalOptions wal;
  uint32_t buffers = 16384;
  uint32_t copy_batch_rows = 1000;
  // How long an asynchronous commit may wait for its flush.
  uint64_t flush_delay_us = 200'000;
  // Without hints, reading writes nothing.
  bool set_hints = true;
  bool background_work = true;
};

// Clients work through a Session each, and all sessions end before Close or destruction.
// Destruction without Close is like a kill: it writes nothing, and the next open recovers.
class Database {
 public:
  // Opens the directory of `env`: creates the database if there is none, and recovers it.
  Database(Env& env, const DatabaseOptions& options);

  // Waits for the background tasks to end. Checkpoints and flushes then happen only on request.
  void StopBackgroundWork() { background_.reset(); }

  // Takes a last checkpoint, which spares the next open its recovery.
  void Close();

  // Whether an error has stopped the engine, so that only opening it again can help.
  bool stopped() { return directory_.halt().stopped(); }

 private:
  friend class Cursor;
  friend class Session;

  Catalog Recover();

  const DatabaseOptions options_;
  DataDirectory directory_;
  const Control control_;
  WalSegments segments_;
  Wal wal_;
  RelationStore store_;
  BufferPool pool_;
  Transactions transactions_;
  TableLocks locks_;
  Catalog catalog_;
  Checkpointer checkpointer_;
  std::optional<BackgroundWork> background_;
};

}  // namespace unplug::engine
