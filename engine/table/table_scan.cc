#include "engine/table/table_scan.h"

namespace unplug::engine {

bool MayHold(const Table& table, const ColumnRanges& ranges) {
  const auto range = table.parent.empty() ? ranges.end() : ranges.find(*table.partition_key);
  return range == ranges.end() ||
         (range->second.low < table.upper_bound && range->second.high >= table.lower_bound);
}

TableScan::TableScan(const Access& access, const Table& table, const ColumnRanges& ranges,
                     uint32_t command, HeapScan::Hints hints)
    : access_(access),
      table_(table),
      scan_(access.HeapOf(*table.relation), table.schema, access.txn, command, hints) {
  // An index can use its leading columns that have one value each, and the range of the next.
  int best = 0;
  for (const Index& index : table.indexes) {
    KeyRange joined{"", ""};
    int worth = 0;
    for (const size_t column : index.columns) {
      const auto range = ranges.find(column);
      if (range == ranges.end()) break;
      joined.low += range->second.low;
      joined.high += range->second.high;
      ++worth;
      if (range->second.low != range->second.high) break;
      worth += index.unique() ? 2 : 1;
    }
    if (worth <= best) continue;
    best = worth;
    index_ = &index;
    range_ = std::move(joined);
  }
  access.env().statistics().Add(index_ != nullptr ? Activity::kIndexScans : Activity::kTableScans);
}

bool TableScan::Next() {
  if (index_ == nullptr) return scan_.Next();
  for (;;) {
    // A place that has been reused since its entry was read holds a row that the snapshot cannot
    // see.
    while (next_row_ < rows_.size()) {
      if (scan_.Visit(rows_[next_row_++])) return true;
    }
    if (!more_leaves_) return false;
    rows_.clear();
    next_row_ = 0;
    more_leaves_ = access_.TreeOf(*index_->relation).ReadLeaf(range_, rows_);
  }
}

}  // namespace unplug::engine
