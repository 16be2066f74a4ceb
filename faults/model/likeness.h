// Like crashes stand for each other, so a search tries one of each group before a second of any.
//
// The groups are a guess. They decide the order of crashes, and never that one is left out.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "faults/model/entry.h"
#include "faults/model/hash.h"

namespace unplug::faults {

// What the search knows of the program that made a journal. Only the equality of these numbers
// counts, since they may differ from run to run.
struct Places {
  // Returns a number for the entry's place in the program, and for how it lies in its file: whether
  // it crosses a sector, a block or the file's end.
  uint64_t Of(const Entry& entry) const;

  std::function<uint64_t(Sequence entry)> place_of = [](Sequence) { return 0; };
  std::function<uint64_t(Inode file)> kind_of_file = [](Inode) { return 0; };
  Sequence work_start = 0;  // earlier entries are those of a server's start, or of a recovery
};

// Where a crash lies among the promises, from the likeliest to break one to the least likely.
enum class Phase : uint8_t {
  kAfterPromise,  // just after one
  kWork,
  kBeforeFirstPromise,
  kStartUp,
};

struct Likeness {
  uint64_t group = 0;
  // Within a phase, the lanes take turns. So the many groups of one busy file drown out no other.
  uint64_t lane = 0;
  Phase phase{};
  uint64_t stands_for = 1;     // crashes, if it was drawn from several
  bool is_only_posix = false;  // no real file system can leave its state
};

// Returns the indexes of the crashes, in the order in which to try them. A phase gets the fewer
// turns the later it is listed, and none is starved. In each lane the smallest groups come first,
// since a bug is most often the odd one out, and the states of no real file system come last.
std::vector<size_t> OrderByLikeness(const std::vector<Likeness>& crashes, Random& random);

// Returns the items, each of which has a `likeness`, in that order.
template <typename Item>
std::vector<Item> InOrderOfLikeness(const std::vector<Item>& items, Random& random) {
  std::vector<Likeness> all;
  all.reserve(items.size());
  for (const Item& item : items) all.push_back(item.likeness);
  std::vector<Item> ordered;
  ordered.reserve(items.size());
  for (const size_t index : OrderByLikeness(all, random)) ordered.push_back(items[index]);
  return ordered;
}

}  // namespace unplug::faults
