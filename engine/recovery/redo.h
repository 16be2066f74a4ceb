// The second half of recovery: replaying the WAL.
#pragma once

#include "engine/buffer/buffer_pool.h"
#include "engine/txn/transactions.h"

namespace unplug::engine {

// Applies every record from the control file's redo point on. Logs nothing, so it can be
// interrupted anywhere and run again. Throws kCorrupt if a record does not fit its page.
void Redo(DataDirectory& directory, const Control& control, RelationStore& store, BufferPool& pool,
          Transactions& transactions);

}  // namespace unplug::engine
