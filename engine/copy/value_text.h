// Values as text: integers in PostgreSQL's spellings, and UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "engine/heap/row.h"

namespace unplug::engine {

// Accepts surrounding white space, a sign, the prefixes 0x, 0o and 0b, and single underscores
// between digits. Throws kBadValue or kOutOfRange.
int64_t ParseAnySpelling(std::string_view text, ColumnType type);

// Returns the value of 4 to 8 bytes as decimal digits, read all at once, or -1 if one is no digit.
[[gnu::always_inline]] inline int64_t ParseShortDecimal(std::string_view digits) {
  constexpr uint64_t kEach = 0x0101010101010101;
  const auto four_at = [&](size_t at) -> uint64_t {
    return Load<uint32_t>(AsBytes(digits), at) ^ static_cast<uint32_t>(kEach * '0');
  };
  // The last digit in the highest byte, and zeros ahead of the first. The halves may overlap.
  uint64_t word = four_at(0) << (64 - 8 * digits.size()) | four_at(digits.size() - 4) << 32;
  if (((word | (word + kEach * (127 - 9))) & kEach * 128) != 0) return -1;
  // Neighbours join into numbers of two digits, then of four, then of eight.
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return static_cast<uint32_t>(word * 10'000 + (word >> 32));
}

// Does what ParseAnySpelling does, and quickly for plain decimals. `lone_sign_is_zero` is a planted
// bug.
[[gnu::always_inline]] inline int64_t ParseInteger(std::string_view text, ColumnType type,
                                                   bool lone_sign_is_zero = false) {
  // So many decimal digits cannot overflow an int64_t.
  constexpr size_t kSafeDigits = 18;
  if (text.size() >= 4 && text.size() <= 8) {
    if (const int64_t value = ParseShortDecimal(text); value >= 0) return value;
  }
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

// Returns the value that this text stands for in a column of this type. Text refers to `text`.
Value ParseValue(std::string_view text, ColumnType type);

// Returns the column's default, which refers to `column`.
Value DefaultOf(const Column& column);

// Returns the start of some valid UTF-8, short enough for a message.
std::string Excerpt(std::string_view text);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Throws kBadEncoding if a file that starts with these bytes is UTF-16 or UTF-32.
void RefuseUtf16(std::string_view start);

}  // namespace unplug::engine
