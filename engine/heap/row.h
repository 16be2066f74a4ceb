// Values, columns, and the encoding of rows.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/env/env.h"
#include "engine/format/tuple.h"

namespace unplug::engine {

// Text refers to bytes that somebody else owns.
struct Value {
  enum class Kind : uint8_t { kNull, kInteger, kText };

  static Value Integer(int64_t integer) { return {Kind::kInteger, integer, {}}; }
  static Value Text(std::string_view text) { return {Kind::kText, 0, text}; }
  bool is_null() const { return kind == Kind::kNull; }
  friend bool operator==(const Value&, const Value&) = default;

  Kind kind = Kind::kNull;
  int64_t integer = 0;
  std::string_view text;
};

using Row = std::vector<Value>;

struct Column {
  std::string name;
  ColumnType type{};
  bool not_null = false;
  std::optional<std::string> default_text;
};

using Schema = std::vector<Column>;

inline constexpr size_t kMaxColumns = 1600;

inline bool Fits(int64_t value, ColumnType type) {
  return type != ColumnType::kInt || std::in_range<int32_t>(value);
}

// Throws for a NULL that the column forbids, or an integer that does not fit it.
[[noreturn]] void ThrowMisfit(const Column& column, const Value& value);

// Returns the schema's indexes for a list of column names; all of them for an empty list.
std::vector<size_t> ResolveColumns(const Schema& schema, const std::vector<std::string>& names);

// Returns the type's name as SQL spells it.
const char* TypeName(ColumnType type);

// Encoded rows that wait to be inserted. Reuses its memory after Clear.
class RowBatch {
 public:
  // Adds a row. The values must be of their columns' kinds. Throws if one is out of range or a
  // forbidden NULL, or if the row is too long for a page. Returns the bytes that it takes.
  size_t Add(const Schema& schema, const Row& row);
  void Clear() { ends_.clear(); }

  size_t size() const { return ends_.size(); }
  size_t bytes() const { return ends_.empty() ? 0 : ends_.back(); }
  Bytes operator[](size_t index) const {
    const size_t start = index == 0 ? 0 : ends_[index - 1];
    return Bytes(room_).subspan(start, ends_[index] - start);
  }

 private:
  ByteBuffer room_;  // the rows, and then space for more
  std::vector<size_t> ends_;
};

// Reads a row from its bytes. Text in `row` then refers to `bytes`. False if they are no row of
// this schema.
bool DecodeRow(const Schema& schema, Bytes bytes, Row& row);

}  // namespace unplug::engine
