// The words of a finding in a case, for one that judging its state alone could not give again.
#pragma once

#include <fmt/core.h>

#include "fuzz/core/case_file.h"
#include "fuzz/core/result.h"

namespace unplug::fuzz {

void SaveWords(const Finding& finding, const Timeline& timeline, Case& saved);

// These throw BadCase. The finding has no seed and no count of operations.
Finding SavedWords(const Case& saved);
// The steps up to the failure, a line each.
std::string SavedTrace(const Case& saved);

// Of a case's settings or knobs.
template <typename Map>
auto ValueOf(const Map& map, const std::string& name) {
  if (!map.contains(name)) throw BadCase(fmt::format("it has no \"{}\"", name));
  return map.at(name);
}

std::string JoinLines(const std::vector<std::string>& lines);
std::vector<std::string> SplitLines(const std::string& text);

}  // namespace unplug::fuzz
