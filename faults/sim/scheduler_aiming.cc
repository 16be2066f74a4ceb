// The part of the scheduler that aims stalls at what tasks share; see Schedule::aimed_stall_odds.
#include <algorithm>

#include "faults/sim/scheduler.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kMaxStepsFromTouchToStall = 12;
constexpr uint64_t kOddsOfStallingRival = 8;
// A place that is seldom reached gets its share of the aimed stalls, and a busy one still gets
// some.
constexpr uint32_t kMaxVisitsThatCount = 24;

}  // namespace

void Scheduler::Touch(SharedObject object, std::source_location place) {
  if (schedule_.aimed_stall_odds == 0) return;
  contacts_.Touch(current_, object, place);
  if (!HasAimedStall()) {
    // A file call is no place by itself, and its last step is yet to come.
    if (object.kind == SharedObject::Kind::kFile) AimAt(place);
  } else if (aim_->object == object && random_.OneIn(kOddsOfStallingRival)) {
    resumes_ = aim_->task;
    StallWithin(kMaxStepsFromTouchToStall);
  }
}

void Scheduler::AimAt(std::source_location place) {
  // A lurker that is busy would miss this place's turn.
  if (HasAimedStall() || (HasLurker() && tasks_[*lurker_].key != &lurker_)) return;
  const uint64_t visits = std::min(contacts_.Visit(current_, place), kMaxVisitsThatCount);
  if (!random_.OneIn(schedule_.aimed_stall_odds * visits)) return;
  aim_ = {current_, contacts_.LatestOf(current_)};
  StallWithin(1);
}

std::optional<TaskId> Scheduler::AwaitAimedStall(uint64_t timeout_us) {
  lurker_ = current_;
  Wait(&lurker_, timeout_us);
  return HasAimedStall() ? std::optional(aim_->task) : std::nullopt;
}

void Scheduler::PreferRivals() {
  if (!HasLurker() && !HasAimedStall()) return;
  const auto is_rival = [&](TaskId task) {
    return HasLurker() ? task == lurker_ : contacts_.HasTouched(task, aim_->object);
  };
  if (std::ranges::any_of(candidates_, is_rival)) {
    std::erase_if(candidates_, std::not_fn(is_rival));
  } else if (HasLurker() && HasAimedStall()) {
    tasks_[aim_->task].stalled_until = 0;
    aim_.reset();
  }
}

}  // namespace unplug::faults
