#include "engine/checkpoint/checkpointer.h"

#include "engine/storage/control_file.h"

namespace unplug::engine {

Control Checkpointer::MakeDurable(const std::vector<RelationPtr>& dropped) {
  Wal& wal = pool_.wal();
  const WalPosition redo = wal.BeginCheckpoint();
  Control control = control_;
  control.redo = redo.lsn;
  control.redo_previous_crc = redo.previous_crc;
  control.next_txn = transactions_.next_id();

  wal.commit_gate().WaitForHolders();
  control.commit_log_pages = transactions_.commit_log().WriteOut();
  pool_.WriteDirty(dropped);
  // A truncation may have discarded pages before they could be written.
  wal.truncation_gate().WaitForHolders();
  store_.SyncRequested(dropped);

  // The next record links to the one before the redo point, and new ones are appended after it.
  wal.Flush(redo.lsn);
  control.wal_floor = wal.durable();
  return control;
}

void Checkpointer::Run(Occasion occasion) {
  const LatchGuard guard(latch_);
  directory_.halt().Check();
  // Listed before the redo point is chosen, so that all their records lie before it.
  const std::vector<RelationPtr> dropped = store_.dropped();
  Control control;
  try {
    control = MakeDurable(dropped);
  } catch (const Error&) {
    pool_.wal().AbandonCheckpoint();
    throw;
  }
  control.shut_down = occasion == Occasion::kShutdown ? 1 : 0;
  WriteControl(directory_, control);

  pool_.wal().FinishCheckpoint(control.redo);
  for (const RelationPtr& relation : dropped) pool_.Discard(*relation);
  store_.Remove(dropped);
}

}  // namespace unplug::engine
