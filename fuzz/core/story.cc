#include "fuzz/core/story.h"

#include <fmt/core.h>

namespace unplug::fuzz {

using Kind = StoryLine::Kind;

void Say(const Narrator& narrator, const faults::Scheduler& scheduler, std::string_view words) {
  if (!narrator || scheduler.failed()) return;
  narrator({Kind::kAction, std::string(words), scheduler.steps(),
            scheduler.NameOf(scheduler.current())});
}

StoryLine LineFor(const faults::Entry& entry, const faults::Image& image) {
  StoryLine line{.kind = Kind::kPromise,
                 .text = fmt::format("#{} {}", entry.sequence, Describe(entry, image)),
                 .entry = entry.sequence};
  if (entry.kind == faults::Entry::Kind::kPromise) return line;
  line.kind = entry.kind == faults::Entry::Kind::kSync ? Kind::kSync : Kind::kChange;
  const faults::Node& node = image.Get(entry.owner());
  line.file = node.label + (node.is_directory ? "/" : "");
  return line;
}

StoryLine LineFor(const faults::Entry& entry, const faults::Image& cache,
                  const faults::Scheduler& scheduler) {
  StoryLine line = LineFor(entry, cache);
  line.step = scheduler.steps();
  line.task = scheduler.NameOf(scheduler.current());
  if (line.kind != Kind::kPromise) line.source = scheduler.source();
  if (entry.changes_data()) line.content = cache.ContentHash(entry.inode);
  return line;
}

std::string FormatLine(const StoryLine& line) {
  if (line.kind == Kind::kChapter || line.kind == Kind::kCrash) return line.text;
  if (line.kind == Kind::kHarm) return "  " + line.text;
  const bool flush = line.kind == Kind::kAction || line.kind == Kind::kFailure;
  return fmt::format("{:>8}  {:<12} {}{}{}", line.step, line.task, flush ? "" : "  ", line.text,
                     line.source.empty() ? "" : "  [" + line.source + "]");
}

}  // namespace unplug::fuzz
