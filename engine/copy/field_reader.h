// Cuts COPY's input into records and fields, without knowing what they mean.
#pragma once

#include <memory>

#include "engine/copy/input_window.h"

namespace unplug::engine {

// No row comes near this. It bounds the memory that an unclosed quote can take.
inline constexpr size_t kMaxRecordInputBytes = size_t{1} << 20;

struct Field {
  enum class Kind : uint8_t { kData, kNull, kDefault };
  Kind kind = Kind::kData;
  std::string_view data;  // with quotes and escapes undone
};

// Its errors leave out the line, which the caller adds.
class FieldReader {
 public:
  FieldReader(const FieldReader&) = delete;
  FieldReader& operator=(const FieldReader&) = delete;
  virtual ~FieldReader() = default;

  // Reads the next record. The fields stay valid until the next call. False at the end of the data.
  virtual bool Next(std::vector<Field>& fields) = 0;

  // Returns the line on which the last record began, from 1; for binary input, its number.
  uint64_t line() const { return line_; }
  // Returns where the last record began in the input; at the end, where the records ended.
  uint64_t record_offset() const { return record_offset_; }
  // Returns the last record as it was written; empty for binary input.
  std::string_view record() const { return record_; }

 protected:
  FieldReader(CopyInput& input, const CopyDialect& dialect) : window_(input), dialect_(dialect) {}

  InputWindow window_;
  const CopyDialect& dialect_;
  uint64_t line_ = 1;
  uint64_t record_offset_ = 0;
  std::string_view record_;
};

// Returns a reader for text or CSV. Drops a byte-order mark, takes LF, CRLF and CR in any mixture,
// and skips empty lines where a record needs several fields. Both arguments must outlive the
// reader.
std::unique_ptr<FieldReader> MakeDelimitedReader(CopyInput& input, const CopyDialect& dialect);

std::unique_ptr<FieldReader> MakeBinaryReader(CopyInput& input, const CopyDialect& dialect);

}  // namespace unplug::engine
