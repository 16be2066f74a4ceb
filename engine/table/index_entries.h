// Keeps indexes in step with their table.
#pragma once

#include "engine/catalog/access.h"
#include "engine/catalog/table.h"

namespace unplug::engine {

// Adds the index entries of a row that this transaction has just inserted. Throws kKeyTooLong,
// kDuplicateKey, or kWriteConflict if a running transaction has inserted or deleted the same unique
// key.
void AddIndexEntries(const Access& access, const Table& table, const Row& row, RowId id);

// Fills a new index with every row that some snapshot may see. Needs the table's exclusive lock.
void BuildIndex(const Access& access, const Table& table, const Index& index);

}  // namespace unplug::engine
