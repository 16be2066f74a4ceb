#include "faults/process/shared_core.h"

#include <utility>

namespace unplug::faults {
namespace {

// Tasks that work side by side keep their processors.
constexpr uint64_t kStopsInARow = 4;
constexpr std::chrono::milliseconds kLongestTogether{20};

}  // namespace

void SharedCore::NoteStop(pid_t task) {
  if (task != task_) Part();
  task_ = task;
  if (++stops_ != kStopsInARow) return;
  const int core = sched_getcpu();
  if (sched_getaffinity(0, sizeof(ours_), &ours_) != 0 ||
      sched_getaffinity(task, sizeof(theirs_), &theirs_) != 0 || core < 0 ||
      !CPU_ISSET(core, &theirs_))
    return;
  cpu_set_t one{};
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof(one), &one);
  sched_setaffinity(task, sizeof(one), &one);
  is_shared_ = true;
  since_ = std::chrono::steady_clock::now();
}

void SharedCore::Tend() {
  if (is_shared_ && std::chrono::steady_clock::now() - since_ > kLongestTogether) Part();
}

void SharedCore::Part() {
  stops_ = 0;
  if (!std::exchange(is_shared_, false)) return;
  sched_setaffinity(0, sizeof(ours_), &ours_);
  if (task_ != 0) sched_setaffinity(task_, sizeof(theirs_), &theirs_);
}

void SharedCore::Forget(pid_t task) {
  if (task != task_) return;
  task_ = 0;
  Part();
}

}  // namespace unplug::faults
