#include "faults/model/likeness.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <unordered_map>

namespace unplug::faults {
namespace {

// By phase: a lane has a turn once in so many rounds.
constexpr std::array<uint64_t, 4> kRoundsPerTurn = {1, 2, 3, 12};
constexpr uint64_t kDelayOfOnlyPosix = 3;

}  // namespace

uint64_t Places::Of(const Entry& entry) const {
  const uint64_t place = place_of(entry.sequence);
  if (entry.kind != Entry::Kind::kWrite) return place;
  const auto crosses = [&](uint64_t unit) {
    return entry.offset / unit != (entry.end() - 1) / unit;
  };
  return Mix(place, (crosses(kSectorBytes) ? 1 : 0) + (crosses(kBlockBytes) ? 2 : 0) +
                        (entry.end() > entry.file_length_before ? 4 : 0));
}

std::vector<size_t> OrderByLikeness(const std::vector<Likeness>& crashes, Random& random) {
  std::vector<size_t> order(crashes.size());
  std::iota(order.begin(), order.end(), 0);
  random.Shuffle(order);

  struct Group {
    uint64_t members = 0;
    uint64_t size = 0;
  };
  std::unordered_map<uint64_t, Group> groups;
  std::vector<uint64_t> number_in_group(crashes.size());
  for (const size_t index : order) {
    Group& group = groups[crashes[index].group];
    number_in_group[index] = group.members++;
    group.size += crashes[index].stands_for;
  }
  std::vector<size_t> lot(crashes.size());
  for (size_t place = 0; place < order.size(); ++place) lot[order[place]] = place;
  std::ranges::sort(order, {}, [&](size_t index) {
    return std::tuple(crashes[index].is_only_posix, groups.at(crashes[index].group).size,
                      lot[index]);
  });

  std::map<std::tuple<uint64_t, Phase, uint64_t>, uint64_t> turns;
  std::vector<uint64_t> round(crashes.size());
  for (const size_t index : order) {
    const Likeness& crash = crashes[index];
    round[index] = ++turns[{number_in_group[index], crash.phase, crash.lane}] *
                   kRoundsPerTurn.at(static_cast<size_t>(crash.phase)) *
                   (crash.is_only_posix ? kDelayOfOnlyPosix : 1);
  }
  std::ranges::sort(order, {}, [&](size_t index) {
    return std::tuple(number_in_group[index], round[index], lot[index]);
  });
  return order;
}

}  // namespace unplug::faults
