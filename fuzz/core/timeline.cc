#include "fuzz/core/timeline.h"

#include <algorithm>
#include <cstdio>
#include <set>
#include <system_error>

#include "fuzz/core/encoding.h"
#include "fuzz/core/performer.h"

namespace unplug::fuzz {
namespace {

using Kind = StoryLine::Kind;

// Only a run that hangs has more, and its start says as much as its end.
constexpr size_t kMaxRecordedLines = 100'000;

std::vector<StoryLine> Record(const Target& target, const Finding& finding) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), &std::fclose);
  if (!file)
    throw std::system_error(errno, std::generic_category(), "could not make a temporary file");
  size_t recorded = 0;
  const auto record = [&](const StoryLine& line) {
    if (line.kind == Kind::kInside ||
        (++recorded > kMaxRecordedLines && line.kind != Kind::kFailure))
      return;
    std::fputs(EncodeLine(line).c_str(), file.get());
    std::fflush(file.get());
  };
  Performer performer(target, {}, {.narrator = record});
  performer.Perform(performer.RunOf(finding));

  std::vector<StoryLine> lines;
  if (std::fseek(file.get(), 0, SEEK_SET) != 0) return lines;
  std::string text;
  for (int c = 0; (c = std::fgetc(file.get())) != EOF;) {
    text += static_cast<char>(c);
    if (c == '\n') lines.push_back(DecodeLine(std::exchange(text, {})));
  }
  return lines;
}

}  // namespace

Timeline RecordTimeline(const Target& target, const Finding& finding, size_t most_lines) {
  if (!target.is_simulated()) return finding.timeline;
  std::vector<StoryLine> lines = Record(target, finding);
  const size_t chapters = std::ranges::count(lines, Kind::kChapter, &StoryLine::kind);
  const size_t share =
      lines.size() <= most_lines ? most_lines : most_lines / std::max<size_t>(chapters, 1);
  Timeline timeline;
  std::set<faults::Sequence> harmed;
  size_t in_chapter = 0;
  std::ranges::reverse(lines);
  for (StoryLine& line : lines) {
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
