// Which transactions committed. One that has ended and is not here has aborted.
#pragma once

#include <map>
#include <vector>

#include "engine/format/control.h"
#include "engine/wal/wal.h"

namespace unplug::engine {

// Held in memory at one bit a transaction, and written by checkpoints. Between them the commit
// records in the WAL stand in for it.
class CommitLog {
 public:
  // Reads the pages that the control file vouches for.
  CommitLog(DataDirectory& directory, const Control& control, Wal& wal);

  bool IsCommitted(TxnId txn);
  // Whether the record of a committed transaction has reached the disk.
  bool IsDurable(TxnId txn);
  void SetCommitted(TxnId txn, Lsn record_end);

  // Returns the commits before the redo point of the running checkpoint, once it has passed the
  // commit gate.
  uint64_t CountBeforeRedo();
  // Counts the commits before redo, for a control file that has no count. `in_wal` are the commits
  // that redo will meet.
  void TakeCount(const std::vector<TxnId>& in_wal);
  // Checks that count after redo. Refuses a file that has other commits than the control file and
  // the WAL count.
  void CheckCount();

  // Writes and syncs the changed pages. Returns how many pages the file then has.
  uint32_t WriteOut();

 private:
  struct Page {
    std::array<uint8_t, kSectorBytes> bytes{};
    uint64_t changes = 1;
    uint64_t changes_written = 0;
  };

  struct Counts {
    uint64_t all = 0;
    Lsn redo{};
    uint64_t after_redo = 0;
  };

  uint64_t CountBits();

  DataDirectory& directory_;
  Wal& wal_;
  const uint32_t bits_per_page_;
  Latch latch_;
  Guarded<std::vector<Page>> pages_{latch_};
  Guarded<Counts> counts_{latch_};
  // Asynchronous commits whose records may not be durable yet.
  Guarded<std::map<TxnId, Lsn>> unflushed_{latch_};
};

}  // namespace unplug::engine
