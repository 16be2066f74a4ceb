#include "engine/table/table_writer.h"

#include <algorithm>

#include "engine/table/index_entries.h"

namespace unplug::engine {

TableWriter::TableWriter(const Access& access, TablePtr table, const std::vector<TablePtr>& parts,
                         HeapInserter::Mode mode)
    : access_(access),
      table_(std::move(table)),
      inserter_(access.HeapOf(*table_->relation), access.txn, mode) {
  for (const TablePtr& part : parts) parts_.push_back({part});
}

bool TableWriter::has_unique_index() const {
  return std::ranges::any_of(parts_,
                             [](const Part& part) { return part.table->has_unique_index(); });
}

TableWriter::Part& TableWriter::PartFor(const Row& row) {
  const Value& value = row[*table_->partition_key];
  key_.clear();
  AppendKey(value, key_);
  const auto part = std::ranges::partition_point(
      parts_, [&](const Part& each) { return each.table->upper_bound <= key_; });
  if (part != parts_.end() && part->table->Takes(key_)) return *part;
  const std::string spelled = value.is_null()                    ? "NULL"
                              : value.kind == Value::Kind::kText ? fmt::format("'{}'", value.text)
                                                                 : std::to_string(value.integer);
  const std::string& column = table_->schema[*table_->partition_key].name;
  if (table_->is_partitioned()) {
    throw Error(ErrorCode::kNoPartition, "no partition of relation \"{}\" takes a row with {} = {}",
                table_->name, column, spelled);
  }
  // A row that is wrong anywhere is refused for that.
  RowBatch().Add(table_->schema, row);
  throw Error(ErrorCode::kNoPartition,
              "a row with {} = {} lies outside the bounds of partition \"{}\"", column, spelled,
              table_->name);
}

void TableWriter::Insert(const RowBatch& rows) {
  if (!table_->partition_key) return Write(*table_, rows);
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool fits = DecodeRow(table_->schema, rows[i], decoded_);
    ENGINE_ASSERT(fits);
    Add(decoded_);
  }
  Flush();
}

void TableWriter::Flush() {
  for (Part& part : parts_) {
    if (part.rows.size() > 0) Write(*part.table, part.rows);
    part.rows.Clear();
  }
  waiting_rows_ = waiting_bytes_ = 0;
}

void TableWriter::Write(const Table& table, const RowBatch& rows) {
  inserter_.SwitchTo(access_.HeapOf(*table.relation));
  placed_.clear();
  inserter_.Insert(rows, table.indexes.empty() ? nullptr : &placed_);
  for (size_t i = 0; i < placed_.size(); ++i) {
    const bool fits = DecodeRow(table.schema, rows[i], decoded_);
    ENGINE_ASSERT(fits);
    AddIndexEntries(access_, table, decoded_, placed_[i]);
  }
}

void TableWriter::Finish() {
  Flush();
  inserter_.Finish();
}

}  // namespace unplug::engine
