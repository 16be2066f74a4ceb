// Users' text files, lines, and text that is safe to show.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace unplug::fuzz {

// Returns a text file's contents without a leading byte-order mark. Throws BadCase for UTF-16.
std::string_view WithoutByteOrderMark(std::string_view bytes);

std::string JoinLines(const std::vector<std::string>& lines);
std::vector<std::string> SplitLines(const std::string& text, char separator = '\n');

// Returns valid UTF-8 with no control character but tab and newline; any other byte is shown as
// \xNN. Text past `most_bytes` gives way to three dots.
std::string Printable(std::string_view text, size_t most_bytes = SIZE_MAX);
// Returns the same, with \n for a newline.
std::string OneLine(std::string_view text, size_t most_bytes = SIZE_MAX);

// Returns words such as 1,234,567.
std::string Grouped(uint64_t number);
// Returns words such as "1 sync" or "1,200 syncs".
std::string Counted(uint64_t number, std::string_view noun);
// Returns words such as "4.2 s", "17 min" or "2.5 h".
std::string Duration(double seconds);

}  // namespace unplug::fuzz
