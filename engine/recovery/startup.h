// The first half of recovery: finding out where the WAL ends, and making sure of the ground.
#pragma once

#include "engine/format/control.h"
#include "engine/wal/wal_record.h"
#include "engine/wal/wal_segments.h"

namespace unplug::engine {

// Returns the end of the WAL. Afterwards the control file, the directories and the WAL up to there
// are durable as they were read, even if a killed process had left them only in the page cache.
// Damage is reported before anything is written.
WalPosition SecureDirectory(DataDirectory& directory, const Control& control,
                            WalSegments& segments);

}  // namespace unplug::engine
