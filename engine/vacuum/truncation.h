// Giving a table's empty tail back to the file system.
#pragma once

#include "engine/heap/heap.h"

namespace unplug::engine {

// Logs and performs the truncation of the heap and its maps. The caller holds the table's exclusive
// lock, and the blocks from `blocks` on are empty.
void TruncateHeap(const Heap& heap, BlockNumber blocks);

// Does the same to the files and buffers, for a record that is in the WAL already.
void RedoTruncation(BufferPool& pool, Relation& relation, BlockNumber blocks);

}  // namespace unplug::engine
