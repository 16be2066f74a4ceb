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
  // For a committed transaction: whether its record has reached the disk.
  bool IsDurable(TxnId txn);
  void SetCommitted(TxnId txn, Lsn record_end);

  // Writes and syncs the changed pages. Returns how many pages the file then has.
  uint32_t WriteOut();

 private:
  struct Page {
    std::array<uint8_t, kSectorBytes> bytes{};
    uint64_t changes = 1;
    uint64_t changes_written = 0;
  };

  DataDirectory& directory_;
  Wal& wal_;
  const uint32_t bits_per_page_;
  Latch latch_;
  Guarded<std::vector<Page>> pages_{latch_};
  // Asynchronous commits whose records may not be durable yet.
  Guarded<std::map<TxnId, Lsn>> unflushed_{latch_};
};

}  // namespace unplug::engine
