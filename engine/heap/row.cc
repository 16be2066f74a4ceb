#include "engine/heap/row.h"

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

size_t BitmapBytes(const Schema& schema) { return (schema.size() + 7) / 8; }

size_t FixedBytes(ColumnType type) {
  if (type == ColumnType::kText) return sizeof(uint16_t);
  return type == ColumnType::kInt ? sizeof(int32_t) : sizeof(int64_t);
}

[[noreturn]] void ThrowMisfit(const Column& column, const Value& value) {
  if (value.is_null()) {
    throw Error(ErrorCode::kNotNull, "null value in column \"{}\" violates not-null constraint",
                column.name);
  }
  throw Error(ErrorCode::kOutOfRange, "{} is out of range for integer column \"{}\"", value.integer,
              column.name);
}

size_t CheckAndMeasure(const Column& column, const Value& value) {
  if (value.is_null() ? column.not_null : !Fits(value.integer, column.type))
    ThrowMisfit(column, value);
  if (value.is_null()) return 0;
  ENGINE_ASSERT((value.kind == Value::Kind::kText) == (column.type == ColumnType::kText));
  return FixedBytes(column.type) + value.text.size();
}

}  // namespace

const char* TypeName(ColumnType type) {
  if (type == ColumnType::kText) return "text";
  return type == ColumnType::kInt ? "integer" : "bigint";
}

size_t RowBatch::Add(const Schema& schema, const Row& row) {
  // Views, since the compiler takes each store of a byte to change what a vector holds.
  const std::span<const Column> columns = schema;
  const std::span<const Value> values = row;
  ENGINE_ASSERT(values.size() == columns.size());
  size_t offset = BitmapBytes(schema);
  size_t length = offset;
  for (size_t i = 0; i < values.size(); ++i) length += CheckAndMeasure(columns[i], values[i]);
  if (length > kMaxRowBytes) {
    throw Error(ErrorCode::kLimit, "the row takes {} bytes, and the limit is {}", size_t{length},
                kMaxRowBytes);
  }

  const size_t start = bytes();
  if (start + length > room_.size()) room_.resize(2 * start + length);
  const MutableBytes out = MutableBytes(room_).subspan(start, length);
  unsigned nulls = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const Value& value = values[i];
    nulls = (i % 8 == 0 ? 0 : nulls) | (value.is_null() ? 1U : 0U) << (i % 8);
    out[i / 8] = static_cast<uint8_t>(nulls);
    if (value.is_null()) continue;
    switch (columns[i].type) {
      case ColumnType::kInt:
        Store(out, offset, static_cast<int32_t>(value.integer));
        offset += sizeof(int32_t);
        break;
      case ColumnType::kBigint:
        Store(out, offset, value.integer);
        offset += sizeof(int64_t);
        break;
      case ColumnType::kText:
        Store(out, offset, static_cast<uint16_t>(value.text.size()));
        CopyInto(out, offset + sizeof(uint16_t), AsBytes(value.text));
        offset += sizeof(uint16_t) + value.text.size();
        break;
    }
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
