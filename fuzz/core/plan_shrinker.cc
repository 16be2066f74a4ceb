#include "fuzz/core/plan_shrinker.h"

namespace unplug::fuzz {
namespace {

constexpr size_t kMaxTries = 400;
constexpr size_t kFewDeviations = 16;

}  // namespace

void ShrinkPlan(const faults::DiskState& before, faults::CrashPlan& plan, Favour favour,
                const std::function<bool(const faults::CrashPlan&)>& still_fails) {
  size_t tries = 0;
  const size_t count = plan.deviations.size();
  for (size_t chunk = count > kFewDeviations ? count / 2 : 1; chunk > 0; chunk /= 2) {
    for (size_t kept = 0; kept < plan.deviations.size() && tries < kMaxTries; ++tries) {
      const size_t length = std::min(chunk, plan.deviations.size() - kept);
      const size_t first = favour == Favour::kLate ? kept : plan.deviations.size() - kept - length;
      faults::CrashPlan simpler = plan;
      const auto from = simpler.deviations.begin() + static_cast<ptrdiff_t>(first);
      simpler.deviations.erase(from, from + static_cast<ptrdiff_t>(length));
      if (Permits(before, simpler) && still_fails(simpler)) {
        plan = std::move(simpler);
      } else {
        kept += length;
      }
    }
  }
}

}  // namespace unplug::fuzz
