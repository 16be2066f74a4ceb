#include "engine/copy/copy.h"

namespace unplug::engine {
uint64_t LoadRows(CopyReader& reader, const RowFilter& filter, uint32_t batch_rows,
                  TableWriter& writer) {
  uint64_t rows = 0;
  while (reader.Next()) {
    try {
      if (filter && !filter(reader.row())) continue;
      writer.Add(reader.row());
    } catch (const Error& error) {
      throw reader.AtLine(error);
    }
    ++rows;
    if (writer.waiting_rows() >= batch_rows || writer.is_full()) writer.Flush();
  }
  writer.Finish();
  return rows;
}

}  // namespace unplug::engine
