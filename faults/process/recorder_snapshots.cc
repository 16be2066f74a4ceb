// The part of the recorder that saves a recording under way, and goes on from one.

#include "faults/process/recorder.h"

namespace unplug::faults {

void Recorder::Restore(const Snapshot& snapshot) {
  state_ = snapshot.state;
  const PidNamespace& pid_namespace =
      pid_namespace_.emplace(snapshot.dump->Restore(SharedDescriptors()));
  pid_namespace.MountProc();
  const std::vector<pid_t> tasks = pid_namespace.Tasks();
  std::map<pid_t, pid_t> outer;
  for (const pid_t task : tasks) outer[PidNamespace::InnerNumber(task)] = task;
  for (RecorderState::Started& started : state_.started) started.number = outer[started.number];
  watcher_.FindNameless(snapshot.files, outer);
  tracer_.Attach(tasks);
}

std::vector<int> Recorder::SharedDescriptors() const {
  std::vector<int> shared = {STDIN_FILENO, nothing_.get(), output_.writing_end(),
                             errors_.writing_end()};
  shared.insert(shared.end(), options_.inherited.begin(), options_.inherited.end());
  return shared;
}

void Recorder::Freeze() {
  pause_ = Pause::kNone;
  tracer_.Freeze();
  for (const Tracer::Event& call : std::exchange(queue_, {})) Tracer::Rewind(call.task);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!tracer_.frozen() && std::chrono::steady_clock::now() < end)
    Work(std::chrono::milliseconds(1));
  if (!tracer_.frozen() || all_ended()) {
    tracer_.Thaw();
    throw CriuError("the programs could not all be stopped");
  }
  ReadErrors();
}

Snapshot Recorder::TakeSnapshot() {
  const PidNamespace& pid_namespace = pid_namespace_.value();
  Freeze();
  Snapshot snapshot = [&]() -> Snapshot {
    try {
      return {nullptr, watcher_.Remember(), state_};
    } catch (const CriuError&) {
      tracer_.Thaw();
      throw;
    }
  }();
  for (RecorderState::Started& started : snapshot.state.started)
    started.number = started.status ? 0 : PidNamespace::InnerNumber(started.number);
  // A task can have only one tracer, and CRIU must be it.
  tracer_.Detach();
  try {
    snapshot.dump = std::make_shared<const Dump>(options_.criu, options_.scratch, pid_namespace,
                                                 options_.exec_context.user, SharedDescriptors());
  } catch (const CriuError&) {
    tracer_.Attach(pid_namespace.Tasks());
    throw;
  }
  tracer_.Attach(pid_namespace.Tasks());
  return snapshot;
}

}  // namespace unplug::faults
