#include "engine/session/database.h"

#include <algorithm>

#include "engine/recovery/redo.h"
#include "engine/storage/control_file.h"

namespace unplug::engine {

Database::Database(Env& env, const DatabaseOptions& options)
    : options_(options),
      directory_(env, options.on_damage),
      control_(OpenControl()),
      survey_(SurveyWal(directory_, control_)),
      segments_(directory_, control_.geometry.wal_segment_bytes, options.wal_keep_bytes),
      wal_(directory_, segments_, options.wal, survey_.end, std::move(survey_.crash_ends),
           control_.inventory_file == 0 ? 0 : static_cast<uint32_t>(control_.crash_count)),
      physical_log_(directory_, control_, wal_),
      store_(directory_, control_.geometry, std::move(survey_.inventory)),
      pool_(directory_, control_.geometry, wal_, physical_log_, options.buffers,
            options.extension_blocks),
      transactions_(directory_, control_, wal_),
      locks_(env),
      catalog_(env, store_, control_.catalog_salt),
      checkpointer_(directory_, control_, store_, pool_, transactions_, options.wal.physical_log) {
  if (control_.inventory_file == 0)
    transactions_.commit_log().TakeCount(std::exchange(survey_.commits, {}));
  if (control_.standby != 0) {
    SecureDirectory(directory_, control_, segments_, survey_.end.lsn);
    segments_.DiscardTail(control_.redo, survey_.end.lsn, survey_.is_clean);
    standby_.emplace(directory_, control_, survey_, store_, pool_, transactions_, catalog_,
                     checkpointer_);
  } else {
    Recover();
  }
  if (options.background_work) {
    background_.emplace(env, wal_, options.flush_delay_us, [this] {
      // A standby takes its restart points itself, between two records.
      if (standby() == nullptr) checkpointer_.Run();
    });
  }
}

Control Database::OpenControl() {
  Control control = LoadOrCreateControl(directory_, options_.geometry);
  // It stays in use for the recovery after a run that had it, whose WAL has no images.
  if (options_.wal.physical_log) control.physical_log = 1;
  return control;
}

void Database::Recover() {
  Replayer replayer(directory_, control_, store_, pool_, transactions_, survey_.truncations);
  const auto read_catalog = [&] {
    transactions_.commit_log().CheckCount();
    catalog_.Load(replayer.client(), transactions_);
    if (control_.version < kFormatVersion) catalog_.RefuseIfPartlyLost(replayer.client());
  };
  // A refusal must destroy nothing. So whatever can be read without redo is read before the first
  // write, which would cost the unlogged tables, and nothing is discarded before all has been read.
  if (survey_.is_clean) read_catalog();
  SecureDirectory(directory_, control_, segments_, survey_.end.lsn);
  const bool restored = replayer.RestoreBeforeImages();
  replayer.CatchUp();
  if (!survey_.is_clean) read_catalog();
  catalog_.DropOrphans();
  if (!survey_.is_clean) {
    catalog_.ResetUnlogged(replayer.client());
  } else if (std::ranges::count(store_.all(), Persistence::kUnlogged, &Relation::persistence) > 0) {
    env().Hit(Probe::kUnloggedKept);
  }
  segments_.DiscardTail(control_.redo, survey_.end.lsn, survey_.is_clean);
  // The WAL counts page images from its end, so the control file must start from there too. And
  // that end must be on record before new records hide it.
  if (!survey_.is_clean || restored || !store_.dropped().empty() || control_.inventory_file == 0)
    checkpointer_.Run();
}

void Database::ReadAllPages() {
  BufferClient client(pool_);
  Ring ring(pool_);
  for (const RelationPtr& relation : store_.all()) {
    for (const Fork fork : {Fork::kMain, Fork::kVisibility, Fork::kInit}) {
      ForkFile& file = relation->fork(fork);
      for (BlockNumber block{0}; !relation->dropped() && block < file.size(); ++block)
        client.Read(file, block, &ring).Release();
    }
  }
}

void Database::Checkpoint() {
  if (!standby_ || !standby_->RestartPoint()) checkpointer_.Run();
}

void Database::Close() {
  StopBackgroundWork();
  if (standby_ && standby_->RestartPoint()) return;
  // First, so that asynchronous commits are safe even if the checkpoint fails.
  FlushWal();
  checkpointer_.Run(Checkpointer::Occasion::kShutdown);
}

void Database::Promote() {
  if (!standby_ || !standby_->Promote())
    throw Error(ErrorCode::kWrongState, "this is no standby, so it cannot be promoted");
}

void Database::RequirePrimary() {
  if (standby() != nullptr)
    throw Error(ErrorCode::kWrongState, "a standby cannot have standbys; name its primary instead");
}

void Database::SendSeed(SeedSink& sink) {
  RequirePrimary();
  engine::SendSeed(directory_, store_, pool_, checkpointer_, sink);
}

std::unique_ptr<WalSender> Database::StartSending(uint32_t lineage, Lsn from) {
  RequirePrimary();
  if (lineage != this->lineage())
    throw Error(ErrorCode::kWrongState, "the standby is a copy of another database");
  return std::make_unique<WalSender>(env(), wal_, from);
}

}  // namespace unplug::engine
