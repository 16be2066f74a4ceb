// One running engine.
#pragma once

#include <memory>
#include <optional>

#include "engine/catalog/catalog.h"
#include "engine/checkpoint/background_work.h"
#include "engine/recovery/startup.h"
#include "engine/standby/seeding.h"
#include "engine/standby/standby.h"
#include "engine/standby/wal_sender.h"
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
  uint32_t local_buffers = 1024;
  // The most entries in an index page. At least 3.
  uint32_t index_fanout = UINT16_MAX;
  // The WAL that stays after a checkpoint, for standbys that are not connected.
  uint64_t wal_keep_bytes = 0;
  // The most by which a file grows at once.
  uint32_t extension_blocks = kMaxExtensionBlocks;
  DamageListener on_damage;
};

// Clients work through a Session each, and all sessions end before Close or destruction.
// Destruction without Close is like a kill: it writes nothing, and the next open recovers.
class Database {
 public:
  // Opens the directory of `env`: creates the database if there is none, and recovers it. One that
  // was seeded from a primary opens as a standby, until it is promoted.
  Database(Env& env, const DatabaseOptions& options);

  // Waits for the background tasks to end. Checkpoints and flushes then happen only on request.
  void StopBackgroundWork() { background_.reset(); }
  void FlushWal() { wal_.Flush(wal_.end()); }
  // Makes a checkpoint, or on a standby a restart point.
  void Checkpoint();
  // Takes a last checkpoint, which spares the next open its recovery and keeps unlogged tables.
  void Close();

  // Reads each page of each table, index and visibility map, and so meets any damage to them.
  void ReadAllPages();

  // Whether an error has stopped the engine, so that only opening it again can help.
  bool stopped() { return directory_.halt().stopped(); }
  void CheckRunning() { directory_.halt().Check(); }
  Env& env() const { return directory_.env(); }
  const DatabaseOptions& options() const { return options_; }
  // Returns a number that is the same for a primary and its standbys.
  uint32_t lineage() const { return control_.catalog_salt; }
  uint64_t CountPins() const { return pool_.CountPins(); }
  uint64_t CountLocks() { return locks_.Count(); }

  // Returns the standby's side, or null for a primary.
  Standby* standby() { return standby_ && !standby_->promoted() ? &*standby_ : nullptr; }
  // Makes a standby a primary. Throws kWrongState on a primary.
  void Promote();
  // Both throw kWrongState on a standby.
  void SendSeed(SeedSink& sink);
  std::unique_ptr<WalSender> StartSending(uint32_t lineage, Lsn from);

 private:
  friend class Cursor;
  friend class Session;

  Control OpenControl();
  void Recover();
  void RequirePrimary();

  const DatabaseOptions options_;
  DataDirectory directory_;
  const Control control_;
  WalSurvey survey_;
  WalSegments segments_;
  Wal wal_;
  PhysicalLog physical_log_;
  RelationStore store_;
  BufferPool pool_;
  Transactions transactions_;
  TableLocks locks_;
  Catalog catalog_;
  Checkpointer checkpointer_;
  std::atomic<uint64_t> sessions_{0};
  std::optional<Standby> standby_;
  std::optional<BackgroundWork> background_;
};

}  // namespace unplug::engine
