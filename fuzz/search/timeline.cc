#include "fuzz/search/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <system_error>

#include "fuzz/search/encoding.h"
#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {
namespace {

using Kind = TraceEvent::Kind;

// Only a run that hangs has more, and its start says as much as its end.
constexpr size_t kMaxRecordedLines = 100'000;

std::vector<TraceEvent> Record(const Target& target, const Finding& finding) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), &std::fclose);
  if (!file)
    throw std::system_error(errno, std::generic_category(), "could not make a temporary file");
  size_t recorded = 0;
  const auto record = [&](const TraceEvent& line) {
    if (line.kind == Kind::kInside ||
        (++recorded > kMaxRecordedLines && line.kind != Kind::kFailure))
      return;
    std::fputs(EncodeEvent(line).c_str(), file.get());
    std::fflush(file.get());
  };
  WorkerClient client(target, {}, {.observer = {.trace = record}});
  client.Perform(client.RunOf(finding));

  std::vector<TraceEvent> lines;
  if (std::fseek(file.get(), 0, SEEK_SET) != 0) return lines;
  std::string text;
  for (int c = 0; (c = std::fgetc(file.get())) != EOF;) {
    text += static_cast<char>(c);
    if (c == '\n') lines.push_back(DecodeEvent(std::exchange(text, {})));
  }
  return lines;
}

}  // namespace

std::vector<TraceEvent> EventsOf(const Recording& recording, faults::Sequence point) {
  std::vector<TraceEvent> events;
  auto action = recording.events.begin();
  for (faults::Sequence at = recording.journal->start().next_sequence();; ++at) {
    for (; action != recording.events.end() && action->step <= at; ++action)
      events.push_back(*action);
    if (at == point) return events;
    const faults::Origin origin = recording.OriginOf(at);
    TraceEvent& event = events.emplace_back(EventFor(recording.EntryAt(at), *recording.end));
    event.text = fmt::format("#{} {}", at, recording.Describe(at, *recording.end));
    event.step = at;
    event.task = origin.program.empty() ? "command" : origin.program;
    event.source = recording.SourceOf(at);
  }
}

Timeline RecordTimeline(const Target& target, const Finding& finding, size_t most_lines) {
  return target.info().is_simulated ? Trimmed(Record(target, finding), most_lines)
                                    : finding.timeline;
}

Timeline Trimmed(std::vector<TraceEvent> lines, size_t most_lines) {
  const size_t chapters = std::ranges::count(lines, Kind::kChapter, &TraceEvent::kind);
  const size_t share =
      lines.size() <= most_lines ? most_lines : most_lines / std::max<size_t>(chapters, 1);
  Timeline timeline;
  std::set<faults::Sequence> harmed;
  size_t in_chapter = 0;
  std::ranges::reverse(lines);
  for (TraceEvent& line : lines) {
    const bool keep = line.kind == Kind::kChapter || ++in_chapter <= share ||
                      (line.entry && harmed.contains(*line.entry));
    if (line.kind == Kind::kChapter) in_chapter = 0;
    if (keep && line.kind == Kind::kHarm && line.entry) harmed.insert(*line.entry);
    if (keep) timeline.lines.push_back(std::move(line));
  }
  timeline.left_out = lines.size() - timeline.lines.size();
  std::ranges::reverse(timeline.lines);
  return timeline;
}

}  // namespace unplug::fuzz
