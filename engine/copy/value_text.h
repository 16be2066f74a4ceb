// Values as text: integers in PostgreSQL's spellings, and UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "engine/heap/row.h"

namespace unplug::engine {

// Accepts surrounding white space, a sign, the prefixes 0x, 0o and 0b, and single underscores
// between digits. Throws kBadValue or kOutOfRange. `lone_sign_is_zero` is a museum exhibit.
int64_t ParseInteger(std::string_view text, ColumnType type, bool lone_sign_is_zero = false);

// Throws kBadEncoding, with the likely cause, unless the text is UTF-8 with no NUL.
void CheckUtf8(std::string_view text);

// The value that this text stands for in a column of this type. Text refers to `text`.
Value ParseValue(std::string_view text, ColumnType type, bool lone_sign_is_zero = false);

// The column's default, which refers to `column`.
Value DefaultOf(const Column& column);

// The start of some valid UTF-8, short enough for a message.
std::string Excerpt(std::string_view text);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Whether a file that starts with these bytes is UTF-16 or UTF-32.
bool LooksLikeUtf16(std::string_view start);

}  // namespace unplug::engine
