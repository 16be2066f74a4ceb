// A session's scan of a table, and of all its partitions.
#pragma once

#include <optional>
#include <vector>

#include "engine/table/table_scan.h"

namespace unplug::engine {

class Session;

// Keeps its table alive and its current page pinned. Sees none of what its transaction writes after
// it began. Must be destroyed before its transaction ends.
class Cursor {
 public:
  // Opens a scan. With `ranges` it may leave out rows that lie outside them.
  Cursor(Session& session, const TablePtr& table, ColumnRanges ranges = {});
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  // Moves to the next row. On a standby, throws kRedoConflict once replay has taken what it needs.
  bool Next();
  const Row& row() const { return scan_->heap_scan().row(); }
  // Deletes the current row. False if this transaction has deleted it already.
  bool Delete();

  bool Reads(const Table& table) const;

 private:
  Session& session_;
  const TablePtr table_;
  ColumnRanges ranges_;
  std::vector<TablePtr> parts_;
  uint32_t command_;
  size_t part_ = 0;
  std::optional<TableScan> scan_;
};

}  // namespace unplug::engine
