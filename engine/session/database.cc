#include "engine/session/database.h"

#include "engine/recovery/redo.h"
#include "engine/recovery/startup.h"
#include "engine/storage/control_file.h"

namespace unplug::engine {

Database::Database(Env& env, const DatabaseOptions& options)
    : options_(options),
      directory_(env),
      control_(LoadOrCreateControl(directory_, options.geometry)),
      segments_(directory_, control_.geometry.wal_segment_bytes),
      wal_(directory_, segments_, options.wal, SecureDirectory(directory_, control_, segments_)),
      store_(directory_, control_.geometry),
      pool_(directory_, control_.geometry, wal_, options.buffers),
      transactions_(directory_, control_, wal_),
      locks_(env),
      catalog_(Recover()),
      checkpointer_(directory_, control_, store_, pool_, transactions_) {
  // The WAL counts page images from its end, so the control file must start from there too.
  if (wal_.end() != control_.redo || !store_.dropped().empty()) checkpointer_.Run();
  if (options.background_work)
    background_.emplace(env, wal_, checkpointer_, options.flush_delay_us);
}

Catalog Database::Recover() {
  Redo(directory_, control_, store_, pool_, transactions_);
  BufferClient client(pool_);
  return {client, transactions_, store_, control_.catalog_salt};
}

void Database::Close() {
  StopBackgroundWork();
  // First, so that asynchronous commits are safe even if the checkpoint fails.
  wal_.Flush(wal_.end());
  checkpointer_.Run(Checkpointer::Occasion::kShutdown);
}

}  // namespace unplug::engine
