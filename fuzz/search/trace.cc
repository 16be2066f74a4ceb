#include "fuzz/search/trace.h"

#include <fmt/core.h>

namespace unplug::fuzz {

void Say(const TraceSink& trace, const faults::Scheduler& scheduler, std::string_view words) {
  if (!trace || scheduler.failed()) return;
  trace({TraceEvent::Kind::kAction, std::string(words), scheduler.steps(),
         scheduler.NameOf(scheduler.current())});
}

TraceEvent EventFor(const faults::Entry& entry, const faults::Image& image) {
  TraceEvent line{.kind = TraceEvent::Kind::kPromise,
                  .text = fmt::format("#{} {}", entry.sequence, Describe(entry, image)),
                  .entry = entry.sequence};
  if (entry.kind == faults::Entry::Kind::kPromise) return line;
  line.kind = entry.kind == faults::Entry::Kind::kSync ? TraceEvent::Kind::kSync
                                                       : TraceEvent::Kind::kChange;
  const faults::Node& node = image.Get(entry.owner());
  line.file = node.label + (node.is_directory ? "/" : "");
  return line;
}

TraceEvent EventFor(const faults::Entry& entry, const faults::Image& cache,
                    const faults::Scheduler& scheduler) {
  TraceEvent line = EventFor(entry, cache);
  line.step = scheduler.steps();
  line.task = scheduler.NameOf(scheduler.current());
  if (line.kind != TraceEvent::Kind::kPromise) line.source = scheduler.source();
  if (entry.changes_data()) line.content = cache.ContentHash(entry.inode);
  return line;
}

TraceEvent EventFor(const faults::Failure& failure, uint64_t step, std::string task) {
  return {TraceEvent::Kind::kFailure, fmt::format("{}: {}", failure.kind, failure.message), step,
          std::move(task), failure.source};
}

std::string FormatEvent(const TraceEvent& line) {
  if (line.kind == TraceEvent::Kind::kChapter || line.kind == TraceEvent::Kind::kCrash)
    return line.text;
  if (line.kind == TraceEvent::Kind::kHarm) return "  " + line.text;
  const bool flush =
      line.kind == TraceEvent::Kind::kAction || line.kind == TraceEvent::Kind::kFailure;
  return fmt::format("{:>8}  {:<12} {}{}{}", line.step, line.task, flush ? "" : "  ", line.text,
                     line.source.empty() ? "" : "  [" + line.source + "]");
}

}  // namespace unplug::fuzz
