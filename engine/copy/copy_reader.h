// Turns COPY's input into rows of a table.
#pragma once

#include "engine/copy/field_reader.h"
#include "engine/env/error.h"

namespace unplug::engine {

// Streams, and allocates nothing for a row. Errors give the line, the column and, where the input
// suggests one, the likely cause. The input and the schema must outlive the reader.
class CopyReader {
 public:
  // Starts to read. `lone_sign_is_zero` is a planted bug.
  CopyReader(CopyInput& input, const CopyOptions& options, const Schema& schema,
             bool lone_sign_is_zero = false);

  // Reads the next row, and returns false at the end of the data.
  bool Next();
  // Returns all of the table's columns, with defaults for those that the input lacks. Valid until
  // Next.
  const Row& row() const { return row_; }
  // Returns where the row began in the input; after the end, where the rows ended.
  uint64_t row_offset() const { return reader_->record_offset(); }
  // Returns the same error, with the current line.
  Error AtLine(const Error& error) const;

 private:
  void ReadHeader();
  void RefuseOtherOrder() const;
  [[noreturn]] void ThrowFieldCount() const;
  [[gnu::always_inline]] inline void Convert(const Field& field, size_t column);
  bool FieldsAreColumnNames() const;
  // Says which other delimiter would fit the record, if one does.
  std::string DelimiterHint() const;
  std::string LikelyCause() const;
  // Returns the causes that only the first row can have.
  std::string LikelyCauseAtStart() const;

  const Schema& schema_;
  const CopyDialect dialect_;
  const bool lone_sign_is_zero_;
  const std::unique_ptr<FieldReader> reader_;
  Row defaults_;
  Row row_;
  std::vector<Field> fields_;
  uint64_t records_ = 0;  // begun, without the header
  const Column* converting_ = nullptr;
};

}  // namespace unplug::engine
