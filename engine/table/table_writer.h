// Inserts rows: into the right partition, and into every index.
#pragma once

#include <vector>

#include "engine/catalog/access.h"
#include "engine/catalog/table.h"
#include "engine/heap/heap_inserter.h"

namespace unplug::engine {

// Lasts for one statement, and ends with Finish unless that fails.
class TableWriter {
 public:
  // Starts to write to a table. `parts` are the partitions in the order of their bounds, or else
  // the table itself.
  TableWriter(const Access& access, TablePtr table, const std::vector<TablePtr>& parts,
              HeapInserter::Mode mode);

  // Keeps the row for the next Flush. Does no I/O, and throws if the table cannot take it.
  void Add(const Row& row) {
    Part& part = table_->partition_key ? PartFor(row) : parts_[0];
    waiting_bytes_ += part.rows.Add(table_->schema, row);
    ++waiting_rows_;
  }
  // Adds and flushes.
  void Insert(const RowBatch& rows);
  void Flush();
  void Finish();

  size_t waiting_rows() const { return waiting_rows_; }
  // Whether as much waits as one extension can take, so that it is time to flush.
  bool is_full() const { return waiting_bytes_ >= kMaxExtensionBlocks * kPageBytes; }
  bool has_unique_index() const;

 private:
  struct Part {
    TablePtr table;
    RowBatch rows;
  };

  Part& PartFor(const Row& row);
  void Write(const Table& table, const RowBatch& rows);

  const Access& access_;
  const TablePtr table_;
  std::vector<Part> parts_;
  HeapInserter inserter_;
  size_t waiting_rows_ = 0;
  size_t waiting_bytes_ = 0;
  std::string key_;
  std::vector<RowId> placed_;
  Row decoded_;
};

}  // namespace unplug::engine
