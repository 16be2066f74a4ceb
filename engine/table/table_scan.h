// Reads one table or partition, through an index where one helps.
#pragma once

#include <map>
#include <vector>

#include "engine/catalog/access.h"
#include "engine/catalog/table.h"
#include "engine/heap/heap_scan.h"

namespace unplug::engine {

// What is known of the wanted rows: for some columns, the values that they lie between.
using ColumnRanges = std::map<size_t, KeyRange>;

// Whether a partition can hold any of those rows.
bool MayHold(const Table& table, const ColumnRanges& ranges);

// Returns at least the visible rows within the ranges, so the caller still tests each one.
class TableScan {
 public:
  TableScan(const Access& access, const Table& table, const ColumnRanges& ranges, uint32_t command,
            HeapScan::Hints hints);

  bool Next();
  const HeapScan& heap_scan() const { return scan_; }
  // Whether a standby has dropped what it reads.
  bool dropped() const {
    return table_.relation->dropped() || (index_ != nullptr && index_->relation->dropped());
  }

 private:
  const Access& access_;
  const Table& table_;
  HeapScan scan_;
  const Index* index_ = nullptr;
  KeyRange range_;
  bool more_leaves_ = true;
  std::vector<RowId> rows_;  // of one leaf
  size_t next_row_ = 0;
};

}  // namespace unplug::engine
