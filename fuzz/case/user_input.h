// Turns users' words into values, and back. `flag` says where a word came from. Errors throw
// BadInput.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "faults/model/fault.h"
#include "faults/model/profile.h"
#include "fuzz/case/errors.h"

namespace unplug::fuzz {

inline constexpr uint64_t kMaxJobs = 1024;

// Reads decimal or 0x hex; any other word is hashed.
uint64_t ParseSeed(const std::string& word);
// Reads a word such as 90s, 10m or 2h.
std::chrono::duration<double> ParseDuration(const std::string& word,
                                            std::string_view flag = "--time");
uint64_t ParseCount(const std::string& word, std::string_view flag, uint64_t most);
faults::FaultSet ParseFaults(std::string_view list, std::string_view flag);
const faults::Profile& ParseProfile(std::string_view name, std::string_view flag);

// Splits it at commas and spaces.
std::vector<std::string_view> SplitList(std::string_view list);

// Returns the place of `word` among the names.
size_t PlaceAmong(std::string_view flag, std::string_view word,
                  const std::vector<std::string_view>& names);
// Returns the place of `word` among the items' names.
template <typename Items, typename Name = std::identity>
size_t Choose(std::string_view flag, std::string_view word, const Items& items, Name name = {}) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  return PlaceAmong(flag, word, names);
}

// Returns the word, or the words, as a shell would need them.
std::string ShellQuote(const std::string& word);
std::string ShellWords(const std::vector<std::string>& words);

}  // namespace unplug::fuzz
