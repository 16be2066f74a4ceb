#include "fuzz/search/tracing.h"

#include "fuzz/search/evidence.h"

namespace unplug::fuzz {

Tracing::Chapter::Chapter(Tracing& tracing, const std::string& title, faults::Sequence crash)
    : tracing_(tracing), outer_(tracing.live_) {
  if (!tracing.observer_.trace || tracing.observer_.traces_all) return;
  tracing.live_ = nullptr;
  if (title.empty()) return;
  tracing.live_ = [&tracing, crash, first_step = tracing.step_,
                   has_crashed = false](TraceEvent event) mutable {
    has_crashed = has_crashed || (event.entry && *event.entry >= crash);
    if (has_crashed && event.kind != TraceEvent::Kind::kFailure) return;
    tracing.step_ = event.step += first_step;
    tracing.observer_.trace(event);
  };
  tracing.live_({TraceEvent::Kind::kChapter, title});
}

void Tracing::TellCrashes(const CrashChain& chain, size_t life) const {
  for (const Crash& crash : chain) {
    if (!observer_.trace || crash.life != life || crash.occasion > 0) continue;
    for (TraceEvent& event : EventsOf(crash)) {
      event.step = step_;
      observer_.trace(event);
    }
  }
}

void Tracing::TellOtherDisk(const Crash& crash) const {
  if (!observer_.trace) return;
  const std::string& name = crash.recording->disk_name;
  for (const TraceEvent& event : EventsOf(crash))
    observer_.trace(
        {TraceEvent::Kind::kAction, "on the " + name + "'s disk, " + event.text, step_, name});
}

}  // namespace unplug::fuzz
