#include "engine/heap/row.h"

#include "engine/env/error.h"

namespace unplug::engine {
namespace {

size_t BitmapBytes(const Schema& schema) { return (schema.size() + 7) / 8; }

size_t FixedBytes(ColumnType type) {
  if (type == ColumnType::kText) return sizeof(uint16_t);
  return type == ColumnType::kInt ? sizeof(int32_t) : sizeof(int64_t);
}

size_t CheckAndMeasure(const Column& column, const Value& value) {
  if (value.is_null()) {
    if (!column.not_null) return 0;
    throw Error(ErrorCode::kNotNull, "null value in column \"{}\" violates not-null constraint",
                column.name);
  }
  ENGINE_ASSERT((value.kind == Value::Kind::kText) == (column.type == ColumnType::kText));
  if (column.type == ColumnType::kInt && !std::in_range<int32_t>(value.integer)) {
    throw Error(ErrorCode::kOutOfRange, "{} is out of range for integer column \"{}\"",
                value.integer, column.name);
  }
  return FixedBytes(column.type) + value.text.size();
}

}  // namespace

const char* TypeName(ColumnType type) {
  if (type == ColumnType::kText) return "text";
  return type == ColumnType::kInt ? "integer" : "bigint";
}

void RowBatch::Add(const Schema& schema, const Row& row) {
  ENGINE_ASSERT(row.size() == schema.size());
  size_t length = BitmapBytes(schema);
  for (size_t i = 0; i < row.size(); ++i) length += CheckAndMeasure(schema[i], row[i]);
  if (length > kMaxRowBytes) {
    throw Error(ErrorCode::kLimit, "the row takes {} bytes, and the limit is {}", length,
                kMaxRowBytes);
  }

  bytes_.resize(bytes_.size() + length);
  ends_.push_back(bytes_.size());
  const MutableBytes out = MutableBytes(bytes_).last(length);
  size_t offset = BitmapBytes(schema);
  for (size_t i = 0; i < row.size(); ++i) {
    const Value& value = row[i];
    if (value.is_null()) {
      out[i / 8] |= static_cast<uint8_t>(1U << (i % 8));
      continue;
    }
    switch (schema[i].type) {
      case ColumnType::kInt:
        Store(out, offset, static_cast<int32_t>(value.integer));
        break;
      case ColumnType::kBigint:
        Store(out, offset, value.integer);
        break;
      case ColumnType::kText:
        Store(out, offset, static_cast<uint16_t>(value.text.size()));
        CopyInto(out, offset + sizeof(uint16_t), AsBytes(value.text));
        break;
    }
    offset += FixedBytes(schema[i].type) + value.text.size();
  }
}

void RowBatch::Clear() {
  bytes_.clear();
  ends_.clear();
}

Bytes RowBatch::operator[](size_t index) const {
  const size_t start = index == 0 ? 0 : ends_[index - 1];
  return Bytes(bytes_).subspan(start, ends_[index] - start);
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
