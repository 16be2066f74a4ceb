#include "fuzz/search/saved_finding.h"

#include <fmt/format.h>

#include "fuzz/case/text.h"

namespace unplug::fuzz {

std::string DescribeCalls(const Finding& finding) {
  std::vector<CallAtFault> calls = finding.calls;
  if (finding.injected) calls.insert(calls.begin(), *finding.injected);
  std::string text;
  for (const CallAtFault& call : calls) {
    text += fmt::format("#{} {}: {}{}\n", call.entry, call.operation, call.fate,
                        call.rule.empty() ? "" : " (" + call.rule + ")");
    if (!call.program.empty())
      text += fmt::format("  {}, by {}\n", call.call, OneLine(call.program));
    for (const std::string& frame : call.stack) text += fmt::format("    from {}\n", frame);
  }
  return text;
}

void SaveFinding(const Finding& finding, Case& saved) {
  saved.kind = finding.failure.kind;
  saved.summary = finding.failure.message;
  std::vector<std::string> trace;
  trace.reserve(finding.timeline.lines.size());
  for (const TraceEvent& event : finding.timeline.lines) trace.push_back(FormatEvent(event));
  saved.settings.insert({{"finding-cause", finding.failure.cause},
                         {"finding-expected", finding.failure.expected},
                         {"finding-seen", finding.failure.seen},
                         {"finding-source", finding.failure.source},
                         {"finding-filesystems", JoinLines(finding.filesystems)},
                         {"finding-story", JoinLines(finding.story)},
                         {kCallsSetting, DescribeCalls(finding)},
                         {"finding-trace", JoinLines(trace)},
                         {"finding-judge-output", finding.judge_output}});
  if (finding.states > 0)
    saved.settings.insert(
        {{"operations", std::to_string(finding.operations)}, {"finding-promise", finding.promise}});
}

Finding SavedFinding(const Case& saved) {
  const auto setting = [&](const char* name) { return RequiredSetting(saved.settings, name); };
  // Only the case of a ranked search has no clients, whose operations could be counted.
  const bool is_ranked =
      saved.run.lives.at(0).clients.empty() && saved.settings.contains("operations");
  return {
      .failure = {saved.kind, setting("finding-cause"), saved.summary, setting("finding-expected"),
                  setting("finding-seen"), setting("finding-source")},
      .seed = saved.run.seed,
      .operations =
          is_ranked ? NumberSetting(saved.settings, "operations") : saved.run.operation_count(),
      .filesystems = SplitLines(setting("finding-filesystems")),
      .story = SplitLines(setting("finding-story")),
      .states = is_ranked ? 1U : 0U,
      .promise = SettingOf(saved.settings, "finding-promise"),
      .judge_output = SettingOf(saved.settings, "finding-judge-output"),
      .attachment = saved.attachment};
}

std::string SavedTrace(const Case& saved) {
  return RequiredSetting(saved.settings, "finding-trace");
}

}  // namespace unplug::fuzz
