#include <fmt/format.h>

#include "fuzz/report/markup.h"
#include "fuzz/report/phrases.h"
#include "fuzz/report/report.h"

namespace unplug::fuzz {
namespace {

// Together well under the 1 MiB that GitHub takes from a step.
constexpr size_t kMaxFindings = 20;
constexpr size_t kMaxBlockBytes = 12'000;

}  // namespace

std::string CodeBlock(std::string_view words) {
  const std::string text = Printable(words, kMaxBlockBytes);
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("\n{0}text\n{1}{2}{0}\n", fence, text, text.ends_with('\n') ? "" : "\n");
}

std::string MarkdownReport(const Report& report) {
  constexpr std::array kMarks = {"✅", "❌", "⚠️"};
  const size_t probes = report.tally.probes.size();
  std::string text = fmt::format(
      "## {} unplug: {}\n\n| runs | crash states | time | probes hit | seed "
      "|\n|--:|--:|--:|--:|---|\n"
      "| {} | {} | {} | {} of {} | `{:#x}` |\n",
      kMarks.at(static_cast<size_t>(OutcomeOf(report))), Markup(Headline(report)).str(),
      Grouped(report.runs), Grouped(report.tally.crash_states), Duration(report.seconds),
      ProbesHit(report), probes, report.seed);
  if (const std::string limits = DescribeLimits(report); !limits.empty()) text += CodeBlock(limits);
  size_t shown = 0;
  for (const bool accepted : {false, true}) {
    for (const Group& group : report.findings) {
      if (report.IsAccepted(group) != accepted || shown++ >= kMaxFindings) continue;
      text += CodeBlock(fmt::format("{}, in {} of the {}s{}\n{}", group.id, Grouped(group.count),
                                    UnitOf(group), accepted ? ", accepted" : "",
                                    DescribeGroup(report, group)));
    }
  }
  if (shown > kMaxFindings)
    text += fmt::format("\n{} more are in `report.html` and `summary.json`.\n",
                        Grouped(shown - kMaxFindings));
  return text;
}

}  // namespace unplug::fuzz
