// Copies a table block by block.
#pragma once

#include "engine/catalog/access.h"
#include "engine/catalog/table.h"

namespace unplug::engine {

// Each block of `to`, which is new, gets the rows that the snapshot sees in the same block of
// `from`, as this transaction's own and in one WAL record. Returns the number of rows.
uint64_t CopyBlocks(const Access& access, const Table& from, const Table& to);

}  // namespace unplug::engine
