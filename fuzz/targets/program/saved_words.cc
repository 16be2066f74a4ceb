#include "fuzz/targets/program/saved_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

namespace unplug::fuzz {

std::string JoinLines(const std::vector<std::string>& lines) {
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::vector<std::string> SplitLines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

void SaveWords(const Finding& finding, const Timeline& timeline, Case& saved) {
  saved.kind = finding.failure.kind;
  saved.summary = finding.failure.message;
  std::vector<std::string> trace;
  trace.reserve(timeline.lines.size());
  for (const StoryLine& line : timeline.lines) trace.push_back(FormatLine(line));
  saved.settings.insert({{"finding-cause", finding.failure.cause},
                         {"finding-expected", finding.failure.expected},
                         {"finding-seen", finding.failure.seen},
                         {"finding-source", finding.failure.source},
                         {"finding-filesystems", JoinLines(finding.filesystems)},
                         {"finding-story", JoinLines(finding.story)},
                         {"finding-trace", JoinLines(trace)}});
}

Finding SavedWords(const Case& saved) {
  const auto setting = [&](const char* name) { return ValueOf(saved.settings, name); };
  return {
      .failure = {saved.kind, setting("finding-cause"), saved.summary, setting("finding-expected"),
                  setting("finding-seen"), setting("finding-source")},
      .filesystems = SplitLines(setting("finding-filesystems")),
      .story = SplitLines(setting("finding-story"))};
}

std::string SavedTrace(const Case& saved) { return ValueOf(saved.settings, "finding-trace"); }

}  // namespace unplug::fuzz
