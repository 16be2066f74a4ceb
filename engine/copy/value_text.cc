#include "engine/copy/value_text.h"

#include "engine/copy/byte_masks.h"
#include "engine/env/error.h"

namespace unplug::engine {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\r\f\v";

unsigned DigitValue(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : UINT32_MAX;
}

unsigned TakeBase(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  const size_t kind = std::string_view("xXoObB").find(digits[1]);
  if (kind == std::string_view::npos) return 10;
  digits.remove_prefix(2);
  if (digits.starts_with('_')) digits.remove_prefix(1);
  return std::array{16U, 8U, 2U}.at(kind / 2);
}

// The length of the character that starts the text, or zero if it is malformed or NUL.
size_t CharacterBytes(Bytes text) {
  const uint8_t first = text[0];
  if (first < 0x80) return first == 0 ? 0 : 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const size_t length = std::countl_one(first);
  if (text.size() < length) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kSmallest.at(length) || code > 0x10ffff || surrogate ? 0 : length;
}

// A place from `at` on before which all is ASCII and none is NUL.
size_t PlainAsciiEnd(std::string_view text, size_t at) {
  if (text.size() < kMaskBytes) return at;
  const size_t last = text.size() - kMaskBytes;
  while (at < last && Masks::PlainAscii(&text[at]) == (1U << kMaskBytes) - 1) at += kMaskBytes;
  // At the end, this look overlaps the one before it.
  const size_t start = std::min(at, last);
  return at + std::countr_one(Masks::PlainAscii(&text[start]) >> (at - start));
}

}  // namespace

int64_t ParseAnySpelling(std::string_view text, ColumnType type) {
  std::string_view digits = text.substr(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
  digits = digits.substr(0, digits.find_last_not_of(kWhiteSpace) + 1);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const unsigned base = TakeBase(digits);

  uint64_t magnitude = 0;
  bool overflow = false;
  bool after_digit = false;
  for (const char c : digits) {
    if (c == '_' && std::exchange(after_digit, false)) continue;
    after_digit = DigitValue(c) < base;
    if (!after_digit) break;
    overflow |= __builtin_mul_overflow(magnitude, base, &magnitude);
    overflow |= __builtin_add_overflow(magnitude, DigitValue(c), &magnitude);
  }
  if (!after_digit) {
    CheckUtf8(text);
    throw Error(ErrorCode::kBadValue, "invalid input syntax for type {}: \"{}\"", TypeName(type),
                Excerpt(text));
  }
  const auto value = static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
  if (overflow || magnitude > uint64_t{INT64_MAX} + (negative ? 1 : 0) || !Fits(value, type)) {
    throw Error(ErrorCode::kOutOfRange, "value \"{}\" is out of range for type {}", Excerpt(text),
                TypeName(type));
  }
  return value;
}

void CheckUtf8(std::string_view text) {
  for (size_t at = PlainAsciiEnd(text, 0); at < text.size(); at = PlainAsciiEnd(text, at)) {
    const Bytes rest = AsBytes(text).subspan(at);
    const size_t length = CharacterBytes(rest);
    if (length == 0) {
      throw Error(ErrorCode::kBadEncoding, "invalid byte sequence for UTF-8: {:#04x}; {}", rest[0],
                  rest[0] == 0 ? "text cannot hold NUL bytes"
                               : "if the file is Latin-1 or Windows-1252, convert it with iconv");
    }
    at += length;
  }
}

Value ParseValue(std::string_view text, ColumnType type) {
  if (type != ColumnType::kText) return Value::Integer(ParseInteger(text, type));
  CheckUtf8(text);
  return Value::Text(text);
}

Value DefaultOf(const Column& column) {
  return column.default_text ? ParseValue(*column.default_text, column.type) : Value();
}

std::string Excerpt(std::string_view text) {
  size_t length = 60;
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;
  return std::string(text.substr(0, length)) + "...";
}

void RefuseUtf16(std::string_view start) {
  const bool every_other_is_zero =
      start.size() >= 4 && ((start[0] == 0 && start[2] == 0) || (start[1] == 0 && start[3] == 0));
  if (every_other_is_zero || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw Error(ErrorCode::kBadEncoding,
                "the input looks like UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
  }
}

}  // namespace unplug::engine
