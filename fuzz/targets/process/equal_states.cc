#include "fuzz/targets/process/equal_states.h"

#include <algorithm>

namespace unplug::fuzz {
namespace {

// Each new state is compared under each of them.
constexpr size_t kMostPatterns = 16;

}  // namespace

EqualStates::Match EqualStates::Find(uint64_t job, const faults::Image& image) {
  if (patterns_.empty()) return {};
  const faults::ImageView view(image);
  std::optional<uint64_t> seen_first;
  for (auto pattern = patterns_.begin(); pattern != patterns_.end(); ++pattern) {
    const uint64_t seen = faults::Mix(job, view.Digest(*pattern->looks));
    if (const auto found = pattern->judged.find(seen); found != pattern->judged.end()) {
      patterns_.splice(patterns_.begin(), patterns_, pattern);
      return {found->second, pattern->looks};
    }
    seen_first = seen_first.value_or(seen);
  }
  return {.has_twin = !patterns_.front().unjudged.insert(seen_first.value()).second};
}

void EqualStates::Add(uint64_t job, const faults::Image& image, const faults::Looks& looks,
                      uint64_t key) {
  const faults::ImageView view(image);
  faults::Looks joined = view.Joined(looks);
  auto pattern =
      std::ranges::find_if(patterns_, [&](const Pattern& one) { return *one.looks == joined; });
  if (pattern == patterns_.end()) {
    if (patterns_.size() == kMostPatterns) patterns_.pop_back();
    pattern = patterns_.insert(patterns_.end(),
                               {std::make_shared<const faults::Looks>(std::move(joined))});
  }
  pattern->judged[faults::Mix(job, view.Digest(*pattern->looks))] = key;
  patterns_.splice(patterns_.begin(), patterns_, pattern);
}

}  // namespace unplug::fuzz
