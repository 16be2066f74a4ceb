#include "engine/heap/row.h"

#include <algorithm>
#include <numeric>

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

size_t BitmapBytes(const Schema& schema) { return (schema.size() + 7) / 8; }

size_t FixedBytes(ColumnType type) {
  if (type == ColumnType::kText) return sizeof(uint16_t);
  return type == ColumnType::kInt ? sizeof(int32_t) : sizeof(int64_t);
}

}  // namespace

void ThrowMisfit(const Column& column, const Value& value) {
  if (value.is_null()) {
    throw Error(ErrorCode::kNotNull, "null value in column \"{}\" violates not-null constraint",
                column.name);
  }
  ENGINE_ASSERT(value.kind == Value::Kind::kInteger && column.type == ColumnType::kInt);
  throw Error(ErrorCode::kOutOfRange, "{} is out of range for integer column \"{}\"", value.integer,
              column.name);
}

std::vector<size_t> ResolveColumns(const Schema& schema, const std::vector<std::string>& names) {
  std::vector<size_t> indexes(names.empty() ? schema.size() : 0);
  std::iota(indexes.begin(), indexes.end(), 0);
  for (const std::string& name : names) {
    const size_t index = std::ranges::find(schema, name, &Column::name) - schema.begin();
    if (index == schema.size())
      throw Error(ErrorCode::kNoSuchColumn, "column \"{}\" does not exist", name);
    if (std::ranges::count(indexes, index) > 0) {
      throw Error(ErrorCode::kDuplicateColumn, "column \"{}\" specified more than once", name);
    }
    indexes.push_back(index);
  }
  return indexes;
}

const char* TypeName(ColumnType type) {
  if (type == ColumnType::kText) return "text";
  return type == ColumnType::kInt ? "integer" : "bigint";
}

size_t RowBatch::Add(const Schema& schema, const Row& row) {
  // Views, since the compiler takes each store of a byte to change what a vector holds.
  const std::span<const Column> columns = schema;
  const std::span<const Value> values = row;
  ENGINE_ASSERT(values.size() == columns.size());
  size_t length = BitmapBytes(schema);
  size_t most = length + sizeof(int64_t) * values.size();
  for (const Value& value : values) most += value.text.size();
  const size_t start = bytes();
  if (start + most > room_.size()) room_.resize(2 * start + most);
  const MutableBytes out = MutableBytes(room_).subspan(start);

  for (size_t i = 0; i < values.size(); ++i) {
    const Value& value = values[i];
    const ColumnType type = columns[i].type;
    if (i % 8 == 0) out[i / 8] = 0;
    if (value.kind == Value::Kind::kInteger && type != ColumnType::kText &&
        Fits(value.integer, type)) {
      // Its low bytes come first, so of an int the rest is only room for what follows.
      Store(out, length, value.integer);
      length += FixedBytes(type);
    } else if (value.kind == Value::Kind::kText && type == ColumnType::kText) {
      Store(out, length, static_cast<uint16_t>(value.text.size()));
      CopyInto(out, length + sizeof(uint16_t), AsBytes(value.text));
      length += sizeof(uint16_t) + value.text.size();
    } else if (value.is_null() && !columns[i].not_null) {
      out[i / 8] |= static_cast<uint8_t>(1U << (i % 8));
    } else {
      ThrowMisfit(columns[i], value);
    }
  }
  if (length > kMaxRowBytes) {
    throw Error(ErrorCode::kLimit, "the row takes {} bytes, and the limit is {}", size_t{length},
                kMaxRowBytes);
  }
  ends_.push_back(start + length);
  return length;
}

bool DecodeRow(const Schema& schema, Bytes bytes, Row& row) {
  if (bytes.size() < BitmapBytes(schema)) return false;
  row.assign(schema.size(), Value());
  Bytes rest = bytes.subspan(BitmapBytes(schema));
  for (size_t i = 0; i < schema.size(); ++i) {
    if ((bytes[i / 8] >> (i % 8) & 1) != 0) continue;
    const ColumnType type = schema[i].type;
    size_t length = FixedBytes(type);
    if (rest.size() < length) return false;
    if (type == ColumnType::kText) {
      length += Load<uint16_t>(rest);
      if (rest.size() < length) return false;
      row[i] = Value::Text(AsText(rest.first(length).subspan(sizeof(uint16_t))));
    } else {
      row[i] = Value::Integer(type == ColumnType::kInt ? Load<int32_t>(rest) : Load<int64_t>(rest));
    }
    rest = rest.subspan(length);
  }
  return rest.empty();
}

}  // namespace unplug::engine
