#include "faults/process/look_watcher.h"

namespace unplug::faults {
void LookWatcher::OnEntry(pid_t task, int64_t number, const LookingCall& call) {
  if (call.effect == LookingCall::Effect::kUnknown && gap_.empty())
    gap_ = "it uses " + NameOfCall(number);
  for (const Look& look : call.looks) {
    Add(look, call.has_no_name);
    // Tasks that share a descriptor can move its position between our look and their reads.
    if (call.at_position && readers_.try_emplace(look.path, task).first->second != task)
      Add({look.path, Look::Kind::kBytes, 0, UINT64_MAX}, call.has_no_name);
  }
  discarding_.erase(task);
  if (IsWithin(call.discards, directory_)) discarding_[task] = call.discards;
}

void LookWatcher::OnReturn(pid_t task, int64_t result) {
  if (auto path = discarding_.extract(task); path && result >= 0)
    discarded_.insert(std::move(path.mapped()));
}

void LookWatcher::Add(Look look, bool has_no_name) {
  if (IsWithin(look.path, back_door_) && !IsWithin(open_file_, look.path))
    gap_ = "it looks into unplug's own directories";
  if (look.kind == Look::Kind::kAll && IsWithin(directory_, look.path)) look.path = directory_;
  if (!IsWithin(look.path, directory_)) return;
  for (std::string_view path = look.path; !has_no_name && path.size() > directory_.size();
       path = path.substr(0, path.rfind('/'))) {
    if (discarded_.contains(path)) return;
  }
  look.path = look.path == directory_ ? "." : look.path.substr(directory_.size() + 1);
  looks_.insert(std::move(look));
}

}  // namespace unplug::faults
