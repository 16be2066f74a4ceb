#include "fuzz/targets/process/warm_starts.h"

namespace unplug::fuzz {
namespace {

// Each keeps the memory of its processes.
constexpr size_t kMostWarmStarts = 8;

}  // namespace

// A warm-up is traced, which makes it a few times slower than a cold run. So beyond the first few,
// each must have been earned by warm runs.
bool WarmStarts::Statistics::is_worth_a_warm_up() const {
  constexpr Seconds kQuickEnough{0.025};
  constexpr uint64_t kRunsPerWarmUp = 4;
  constexpr uint64_t kFirstWarmUps = 4;
  return why_cold.empty() && cold_runs >= 2 && quickest_cold > kQuickEnough &&
         warm_ups < kFirstWarmUps + warm_runs / kRunsPerWarmUp;
}

WarmStart* WarmStarts::Find(const faults::Command& command, bool has_input) {
  const auto found = std::ranges::find_if(starts_, [&](const WarmStart& start) {
    return start.command.arguments == command.arguments &&
           start.command.environment == command.environment &&
           static_cast<bool>(start.input) == has_input && start.warm_up.FirstChange().empty();
  });
  if (found == starts_.end()) return nullptr;
  starts_.splice(starts_.begin(), starts_, found);
  return &starts_.front();
}

WarmStart& WarmStarts::Add(WarmStart start) {
  if (starts_.size() == kMostWarmStarts) starts_.pop_back();
  return starts_.emplace_front(std::move(start));
}

void WarmStarts::Drop(const WarmStart& start) {
  starts_.remove_if([&](const WarmStart& one) { return &one == &start; });
}

std::set<pid_t> WarmStarts::Children() const {
  std::set<pid_t> children;
  for (const WarmStart& start : starts_) children.merge(start.frozen->Children());
  return children;
}

}  // namespace unplug::fuzz
