#include "engine/server/results.h"

#include <fmt/format.h>

namespace unplug::engine {
namespace {

using Type = Expression::Type;

enum Oid : uint16_t {
  kAnyOid = 0,
  kBoolOid = 16,
  kInt8Oid = 20,
  kInt2Oid = 21,
  kInt4Oid = 23,
  kTextOid = 25,
  kUnknownOid = 705,
  kVarcharOid = 1043
};

// Returns the length of the type's binary form, or -1 where it varies.
int64_t BytesOfType(Type type) {
  if (type == Type::kBoolean) return 1;
  if (type == Type::kInt) return sizeof(int32_t);
  return type == Type::kBigint ? static_cast<int64_t>(sizeof(int64_t)) : -1;
}

}  // namespace

int64_t OidOf(Type type) {
  return std::array{kTextOid, kBoolOid, kInt4Oid, kInt8Oid, kTextOid}.at(Raw(type));
}

Type TypeOfOid(int64_t oid) {
  if (oid == kAnyOid || oid == kUnknownOid) return Type::kUntyped;
  if (oid == kBoolOid) return Type::kBoolean;
  if (oid == kInt2Oid || oid == kInt4Oid) return Type::kInt;
  if (oid == kInt8Oid) return Type::kBigint;
  if (oid == kTextOid || oid == kVarcharOid) return Type::kText;
  throw Unsupported(fmt::format("a parameter of the type with OID {}", oid));
}

std::string TextOfBinary(std::string_view bytes, Type type) {
  if (BytesOfType(type) < 0) return std::string(bytes);
  const bool is_smallint = type == Type::kInt && bytes.size() == sizeof(int16_t);
  if (std::ssize(bytes) != BytesOfType(type) && !is_smallint) {
    throw Error(ErrorCode::kBadBinaryValue,
                "a binary parameter has {} bytes, and its type takes {}", bytes.size(),
                BytesOfType(type));
  }
  return std::to_string(ReadBigEndian(bytes));
}

std::vector<bool> ReadFormats(Fields& fields) {
  std::vector<bool> binary;
  for (size_t count = fields.Count(); count > 0; --count) {
    const size_t code = fields.Count();
    if (code > 1) throw Error(ErrorCode::kBadOption, "unsupported format code {}", code);
    binary.push_back(code == 1);
  }
  return binary;
}

std::vector<bool> FormatsFor(size_t count, std::vector<bool> given) {
  if (given.size() <= 1) given.assign(count, !given.empty() && given[0]);
  if (given.size() != count)
    throw Error(ErrorCode::kProtocol, "there are {} format codes for {} values", given.size(),
                count);
  return given;
}

Message ResultFormat::Description() const {
  Message message{'T'};
  message.Int16(std::ssize(columns));
  for (size_t i = 0; i < columns.size(); ++i) {
    // No table, no column number and no type modifier.
    message.Text(columns[i].name)
        .Int32(0)
        .Int16(0)
        .Int32(OidOf(columns[i].type))
        .Int16(BytesOfType(columns[i].type))
        .Int32(-1)
        .Int16(IsBinary(i) ? 1 : 0);
  }
  return message;
}

Message ResultFormat::Encode(const Row& row) const {
  Message message{'D'};
  message.Int16(std::ssize(row));
  for (size_t i = 0; i < row.size(); ++i) {
    const Value& value = row[i];
    const int64_t fixed_bytes = BytesOfType(columns[i].type);
    if (value.is_null()) {
      message.Int32(-1);
    } else if (IsBinary(i) && fixed_bytes > 0) {
      message.Int32(fixed_bytes)
          .Integer(value.text == "t" ? 1 : value.integer, static_cast<size_t>(fixed_bytes));
    } else {
      const fmt::format_int digits(value.integer);
      const std::string_view text = value.kind == Value::Kind::kText
                                        ? value.text
                                        : std::string_view(digits.data(), digits.size());
      message.Int32(std::ssize(text)).Raw(text);
    }
  }
  return message;
}

}  // namespace unplug::engine
