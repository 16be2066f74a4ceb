// COPY FROM: from a reader into a table, a batch at a time.
#pragma once

#include <functional>

#include "engine/copy/copy_reader.h"
#include "engine/copy/copy_writer.h"
#include "engine/table/table_writer.h"

namespace unplug::engine {

// COPY's WHERE. An empty one keeps all rows.
using RowFilter = std::function<bool(const Row&)>;

// Returns the number of rows loaded. After an error the caller aborts its transaction, which takes
// the earlier batches with it.
uint64_t LoadRows(CopyReader& reader, const RowFilter& filter, uint32_t batch_rows,
                  TableWriter& writer);

}  // namespace unplug::engine
