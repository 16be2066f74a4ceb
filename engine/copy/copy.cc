#include "engine/copy/copy.h"

namespace unplug::engine {
namespace {

// As much as one extension can take.
constexpr size_t kMaxBatchBytes = kMaxExtensionBlocks * kPageBytes;

}  // namespace

uint64_t LoadRows(CopyReader& reader, const RowFilter& filter, uint32_t batch_rows,
                  HeapInserter& inserter) {
  uint64_t rows = 0;
  RowBatch batch;
  while (reader.Next()) {
    try {
      if (filter && !filter(reader.row())) continue;
      batch.Add(reader.schema(), reader.row());
    } catch (const Error& error) {
      throw reader.AtLine(error);
    }
    ++rows;
    if (batch.size() >= batch_rows || batch.bytes() >= kMaxBatchBytes) {
      inserter.Insert(batch);
      batch.Clear();
    }
  }
  inserter.Insert(batch);
  inserter.Finish();
  return rows;
}

}  // namespace unplug::engine
