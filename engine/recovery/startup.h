// The first half of recovery: finding out where the WAL ends, and making sure of the ground.
#pragma once

#include "engine/storage/inventory.h"
#include "engine/wal/wal_record.h"
#include "engine/wal/wal_segments.h"

namespace unplug::engine {

struct LoggedTruncation {
  Truncation truncation;
  Lsn end;  // of its record
};

// What the WAL since the redo point holds.
struct WalSurvey {
  WalPosition end;
  // The engine was shut down, and nothing has been logged since.
  bool is_clean = false;
  // The last checkpoint's, without what a later record truncates.
  Inventory inventory;
  // With this start's, if it follows a primary's crash. A standby gets what it has lost again.
  std::vector<Lsn> crash_ends;
  std::vector<LoggedTruncation> truncations;
  // Listed only if the control file does not count the earlier ones.
  std::vector<TxnId> commits;
};

// Reads the WAL, and writes nothing. Refuses one that ends in damage, and not in a torn write.
WalSurvey SurveyWal(DataDirectory& directory, const Control& control);

// Afterwards the control file says that the engine runs. It, the directories and the WAL are
// durable as they were read, even if a killed process had left them only in the page cache.
void SecureDirectory(DataDirectory& directory, const Control& control, WalSegments& segments,
                     Lsn end);

}  // namespace unplug::engine
