// Reclaims the space of row versions that no snapshot can see, beside running clients.
#pragma once

#include <string>

#include "engine/heap/heap.h"
#include "engine/txn/table_locks.h"

namespace unplug::engine {

struct VacuumOptions {
  bool skip_all_visible = true;
  bool truncate = true;
};

// `locks` holds `lock_name` in vacuum mode, and afterwards may hold it exclusively. Never waits for
// a pin or a table lock: a pinned page is left unpruned, and a table in use keeps its tail.
void VacuumHeap(const Heap& heap, TableLocks::Owner& locks, const std::string& lock_name,
                const VacuumOptions& options);

}  // namespace unplug::engine
