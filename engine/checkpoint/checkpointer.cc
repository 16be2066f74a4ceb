#include "engine/checkpoint/checkpointer.h"

#include "engine/storage/control_file.h"

namespace unplug::engine {

Control Checkpointer::MakeDurable(const CheckpointScope& scope,
                                  std::optional<WalPosition> replayed) {
  Wal& wal = pool_.wal();
  const WalPosition redo = wal.BeginCheckpoint(replayed);
  pool_.physical_log().BeginCheckpoint(redo.lsn);
  Control control = control_;
  control.version = kFormatVersion;
  control.redo = redo.lsn;
  control.redo_previous_crc = redo.previous_crc;
  control.next_txn = transactions_.next_id();

  wal.commit_gate().WaitForHolders();
  control.commit_count = transactions_.commit_log().CountBeforeRedo();
  control.commit_log_pages = transactions_.commit_log().WriteOut();
  pool_.WriteDirty(scope);
  // A truncation may have discarded pages before they could be written.
  wal.truncation_gate().WaitForHolders();
  ByteBuffer inventory = store_.StoreInventory(scope, redo.lsn);
  store_.SyncRequested(scope);
  WriteInventory(directory_, std::move(inventory), wal.crash_ends(), control);

  // The next record links to the one before the redo point, and new ones are appended after it.
  wal.Flush(redo.lsn);
  control.wal_floor = wal.durable();
  return control;
}

Control Checkpointer::Perform(Occasion occasion, std::optional<WalPosition> replayed) {
  directory_.halt().Check();
  // Listed before the redo point is chosen, so that all their records lie before it.
  const CheckpointScope scope{store_.dropped(), occasion == Occasion::kShutdown};
  Control control;
  try {
    control = MakeDurable(scope, replayed);
  } catch (const Error&) {
    pool_.wal().AbandonCheckpoint();
    throw;
  }
  control.shut_down = occasion == Occasion::kShutdown ? 1 : 0;
  control.standby = replayed ? 1 : 0;
  // The images in a standby's WAL follow its primary's redo points, and not its own.
  control.physical_log = replayed || physical_log_ ? 1 : 0;
  WriteControl(directory_, control);
  control_ = control;

  pool_.wal().FinishCheckpoint(control.redo);
  pool_.physical_log().FinishCheckpoint(control.physical_log != 0);
  for (const RelationPtr& relation : scope.dropped) pool_.Discard(*relation);
  store_.Remove(scope.dropped);
  return control;
}

void Checkpointer::Run(Occasion occasion) {
  const LatchGuard guard(latch_);
  Perform(occasion, std::nullopt);
}

void Checkpointer::RunThen(const std::function<void(const Control&)>& then) {
  const LatchGuard guard(latch_);
  then(Perform(Occasion::kRunning, std::nullopt));
}

void Checkpointer::NoteDurableWal() {
  const LatchGuard guard(latch_);
  if (control_.wal_floor == pool_.wal().durable()) return;
  control_.wal_floor = pool_.wal().durable();
  WriteControlLazily(directory_, control_);
}

void Checkpointer::RestartPoint(WalPosition replayed) {
  const LatchGuard guard(latch_);
  Perform(Occasion::kRunning, replayed);
  directory_.env().Hit(Probe::kRestartPoint);
}

}  // namespace unplug::engine
