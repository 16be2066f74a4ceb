#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace unplug::fuzz {

// Returns the number that the text spells, or nothing unless all of it is digits and the number
// fits.
template <typename T>
std::optional<T> ParseNumber(std::string_view digits, int base) {
  T number = 0;
  const char* end = std::to_address(digits.end());
  const auto result = std::from_chars(std::to_address(digits.begin()), end, number, base);
  return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

}  // namespace unplug::fuzz
