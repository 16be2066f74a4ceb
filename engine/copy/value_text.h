// Values as text: integers in PostgreSQL's spellings, and UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "engine/heap/row.h"

namespace unplug::engine {

// Accepts surrounding white space, a sign, the prefixes 0x, 0o and 0b, and single underscores
// between digits. Throws kBadValue or kOutOfRange.
int64_t ParseAnySpelling(std::string_view text, ColumnType type);

// The same, and quick for plain decimals. `lone_sign_is_zero` is a museum exhibit.
[[gnu::always_inline]] inline int64_t ParseInteger(std::string_view text, ColumnType type,
                                                   bool lone_sign_is_zero = false) {
  // So many decimal digits cannot overflow an int64_t.
  constexpr size_t kSafeDigits = 18;
  if (text.empty()) return ParseAnySpelling(text, type);
  const bool negative = text[0] == '-';
  std::string_view digits = text;
  if (negative || text[0] == '+') digits.remove_prefix(1);
  // The loop below is content with no digits at all.
  if ((digits.empty() && !lone_sign_is_zero) || digits.size() > kSafeDigits)
    return ParseAnySpelling(text, type);
  int64_t value = 0;
  for (const char c : digits) {
    if (c < '0' || c > '9') return ParseAnySpelling(text, type);
    value = value * 10 + (c - '0');
  }
  if (negative) value = -value;
  return Fits(value, type) ? value : ParseAnySpelling(text, type);
}

// Throws kBadEncoding, with the likely cause, unless the text is UTF-8 with no NUL.
void CheckUtf8(std::string_view text);

// The value that this text stands for in a column of this type. Text refers to `text`.
Value ParseValue(std::string_view text, ColumnType type);

// The column's default, which refers to `column`.
Value DefaultOf(const Column& column);

// The start of some valid UTF-8, short enough for a message.
std::string Excerpt(std::string_view text);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Throws kBadEncoding if a file that starts with these bytes is UTF-16 or UTF-32.
void RefuseUtf16(std::string_view start);

}  // namespace unplug::engine
