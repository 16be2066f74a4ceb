// Turns users' words into values, and back. `flag` says where a word came from.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "faults/fault.h"
#include "faults/profile.h"

namespace unplug::fuzz {

// What each of these throws.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr uint64_t kMaxJobs = 1024;

// Decimal or 0x hex; any other word is hashed.
uint64_t ParseSeed(const std::string& word);
// Such as 90s, 10m or 2h.
std::chrono::duration<double> ParseDuration(const std::string& word,
                                            std::string_view flag = "--time");
uint64_t ParseCount(const std::string& word, std::string_view flag, uint64_t most);
faults::FaultSet ParseFaults(std::string_view list, std::string_view flag);
const faults::Profile& ParseProfile(std::string_view name, std::string_view flag);

// At commas and spaces.
std::vector<std::string_view> SplitList(std::string_view list);

size_t PlaceAmong(std::string_view flag, std::string_view word,
                  const std::vector<std::string_view>& names);
// The place of `word` among the items' names.
template <typename Items, typename Name = std::identity>
size_t Choose(std::string_view flag, std::string_view word, const Items& items, Name name = {}) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return PlaceAmong(flag, word, names);
}

// The word as a shell would need it.
std::string ShellQuote(const std::string& word);

}  // namespace unplug::fuzz
