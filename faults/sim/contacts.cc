#include "faults/sim/contacts.h"

#include "faults/model/hash.h"

namespace unplug::faults {
namespace {

uint64_t KeyOf(SharedObject object) {
  return static_cast<uint64_t>(object.kind) << 32 | object.number;
}

uint64_t BitOf(TaskId task) { return uint64_t{1} << task % 64; }

uint64_t KeyOf(std::source_location place) { return Mix(Hash(place.file_name()), place.line()); }

}  // namespace

void Contacts::Touch(TaskId task, SharedObject object, std::source_location place) {
  const uint64_t here = KeyOf(place);
  History& history = objects_[KeyOf(object)];
  if (history.tasks != 0 && history.last_task != task) pairs_.insert(Mix(history.last_place, here));
  history = {history.tasks | BitOf(task), task, here};
  latest_[task] = object;
}

uint32_t Contacts::Visit(TaskId task, std::source_location place) {
  const auto latest = latest_.find(task);
  const bool is_shared =
      latest != latest_.end() && objects_.at(KeyOf(latest->second)).tasks != BitOf(task);
  return is_shared ? ++visits_[KeyOf(place)] : 0;
}

bool Contacts::HasTouched(TaskId task, SharedObject object) const {
  const auto history = objects_.find(KeyOf(object));
  return history != objects_.end() && (history->second.tasks & BitOf(task)) != 0;
}

}  // namespace unplug::faults
