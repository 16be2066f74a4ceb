// The points of a journal at which the ranked order crashes it.
#pragma once

#include <map>
#include <vector>

#include "faults/model/fault.h"
#include "faults/model/journal.h"
#include "faults/model/likeness.h"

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

struct CrashPoint {
  Sequence sequence = 0;  // the first entry that has not happened
  bool kill = false;      // the process is killed here; otherwise the power fails
  Likeness likeness;
};

// Returns all crash points from `first_point` on, in rising order. A state between two syncs or
// promises is also one at the second, with the entries in between lost. So where entries can be
// lost, the power fails only before each sync, before each promise, and at the end.
//
// Two points are alike if the same place in the program comes next, the same places have left
// something unsynced, and the same of those did so before the latest promise.
std::vector<CrashPoint> CrashPoints(const Journal& journal, FaultSet faults, Sequence first_point,
                                    const Places& places);

}  // namespace unplug::faults
