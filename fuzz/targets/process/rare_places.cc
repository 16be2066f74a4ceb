#include "fuzz/targets/process/rare_places.h"

#include <algorithm>

namespace unplug::fuzz {

using faults::Sequence;

std::string KindOfFile(std::string path) {
  std::erase_if(path, [](char c) { return (c >= '0' && c <= '9') || (c >= 'A' && c <= 'F'); });
  return path;
}

std::vector<Sequence> ChoosePoints(const CrashPlaces& places, size_t count,
                                   const std::optional<std::string>& aim, faults::Random random,
                                   Visits& visits) {
  std::vector<Sequence> points;
  for (const auto& [place, its_points] : places) {
    if (place.words == aim) points.insert(points.end(), its_points.begin(), its_points.end());
  }
  if (!points.empty()) {
    random.Shuffle(points);
    points.resize(std::min(points.size(), count));
    return points;
  }
  std::vector<const CrashPlaces::value_type*> left;
  for (const auto& place : places) left.push_back(&place);
  random.Shuffle(left);
  // So a place that fewer lives have than one in this many is visited in each of them.
  constexpr uint64_t kLivesPerVisit = 16;
  ++visits.lives;
  while (points.size() < 3 * count && !left.empty()) {
    const auto rarest = std::ranges::min_element(
        left, {}, [&](const auto* place) { return visits.of_place[place->first]; });
    uint64_t& so_far = visits.of_place[(*rarest)->first];
    if (points.size() >= count && so_far * kLivesPerVisit >= visits.lives) break;
    ++so_far;
    points.push_back(random.Pick((*rarest)->second));
    left.erase(rarest);
  }
  return points;
}

std::optional<std::string> AimAt(const CrashPlaces& places, Sequence point) {
  for (const auto& [place, points] : places) {
    if (std::ranges::count(points, point) > 0) return place.words;
  }
  return std::nullopt;
}

}  // namespace unplug::fuzz
