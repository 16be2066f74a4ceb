// Goes through the crash states of one journal for as long as there is time, likeliest first.
#pragma once

#include "faults/explorer.h"

namespace unplug::faults {

// The first item of each list in a map, then the second of each, and so on.
template <typename Key, typename Item>
std::vector<Item> InTurns(std::map<Key, std::vector<Item>> lists) {
  std::vector<Item> all;
  for (size_t turn = 0; !lists.empty(); ++turn) {
    std::erase_if(lists, [&](const auto& list) { return list.second.size() == turn; });
    for (const auto& [key, items] : lists) all.push_back(items[turn]);
  }
  return all;
}

// How much of the space a survey has been through.
struct Coverage {
  bool exhaustive() const { return points_exhausted == points; }

  void Add(const Coverage& other);

  size_t points = 0;
  size_t points_exhausted = 0;  // at which every state has been visited
  // The plans that harm one operation, or all but one, or all from one on.
  uint64_t likely_plans = 0;
  uint64_t likely_plans_tried = 0;
  double log10_plans = 0;  // of all that the faults allow; several may leave one state
};

struct SurveyVisitor {
  // As a CrashVisitor. The disk has ignored the syncs from `dropped_from` on.
  std::function<bool(const CrashState& state, const DiskState& before, Sequence dropped_from)>
      visit;
  // Asked also while all that comes up has been seen before.
  std::function<bool()> go_on = [] { return true; };
};

// Each round tries a few more plans at every point than the last, or all of them where they are
// few. Ends when a visitor says so, when every state has been visited, or when a round brings no
// new one.
Coverage Survey(const Journal& journal, FaultSet faults, Random& random,
                const SurveyVisitor& visitor, Sequence first_point = 0);

}  // namespace unplug::faults
