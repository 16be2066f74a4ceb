// Checks a directory that was checkpointed after a vacuum of every page, with no other client
// running: nothing is left over, and its free space maps are exact.
#pragma once

#include "oracle/recovery_check.h"

namespace unplug::oracle {

// Returns, for each logged table, the most free bytes that its map has for one page.
// `wal_keep_bytes` is the WAL before the redo point that may stay.
std::map<std::string, size_t> CheckVacuumed(const faults::Image& image, uint64_t wal_keep_bytes,
                                            PageMemo& memo);

}  // namespace unplug::oracle
