// A database that follows another's WAL. See README.md for the protocol.
#pragma once

#include <atomic>
#include <set>

#include "engine/catalog/catalog.h"
#include "engine/checkpoint/checkpointer.h"
#include "engine/recovery/redo.h"
#include "engine/txn/replay_fence.h"

namespace unplug::engine {

// Any task may call it, and the calls take turns.
class Standby {
 public:
  // Replays all that the directory holds, which takes it past its minimum recovery point.
  Standby(DataDirectory& directory, const Control& control, const WalSurvey& survey,
          RelationStore& store, BufferPool& pool, Transactions& transactions, Catalog& catalog,
          Checkpointer& checkpointer);

  bool promoted() const { return promoted_; }
  ReplayFence& fence() { return fence_; }
  // Returns where the primary's stream must go on.
  Lsn received();

  // Takes the next bytes of the primary's log: syncs the whole records, and then replays them.
  // After kNoBuffer or kDiskFull it has kept the bytes, and the next call goes on with them. Throws
  // kWrongState if they do not continue its own log, or if it has been promoted.
  void Receive(Bytes bytes);
  // Both do nothing, and return false, if it has been promoted.
  bool RestartPoint();
  bool Promote();

 private:
  void AppendWholeRecords();
  void CatchUp();
  void Replay(const WalRecord& record, const std::function<void()>& apply);
  void MakeWayFor(RelationId id);

  DataDirectory& directory_;
  RelationStore& store_;
  BufferPool& pool_;
  Transactions& transactions_;
  Catalog& catalog_;
  Checkpointer& checkpointer_;
  ReplayFence fence_;
  std::atomic<bool> promoted_{false};
  Latch latch_;  // guards the rest
  Replayer replayer_;
  WalPosition appended_;
  ByteBuffer partial_;  // received, and not yet appended
  bool serving_ = false;
  // The transactions that may have changed the catalog: these, and all that began before start-up.
  std::set<TxnId> catalog_writers_;
  TxnId first_followed_{};
};

}  // namespace unplug::engine
