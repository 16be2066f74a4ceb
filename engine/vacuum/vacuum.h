// Reclaims the space of row versions that no snapshot can see, beside running clients.
#pragma once

#include <string>
#include <vector>

#include "engine/heap/heap.h"
#include "engine/index/btree.h"
#include "engine/txn/table_locks.h"

namespace unplug::engine {

struct VacuumOptions {
  bool skip_all_visible = true;
  bool truncate = true;
  // The indexes are cleaned each time that so many dead rows have been found.
  size_t dead_rows_at_once = size_t{4} << 20;
};

// What a vacuum needs to shorten a table. `locks` holds `name` in vacuum mode, and afterwards may
// hold it exclusively.
struct TruncationLocks {
  TableLocks::Owner& locks;
  const std::string& name;
  Latch& latch;
};

// Removes dead rows. Never waits for a pin or a table lock: a pinned page is left unpruned, and a
// table in use keeps its tail.
void VacuumHeap(const Heap& heap, const std::vector<Btree>& indexes,
                const TruncationLocks& truncation, const VacuumOptions& options);

}  // namespace unplug::engine
