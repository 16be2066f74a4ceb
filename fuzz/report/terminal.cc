#include <fmt/format.h>

#include <algorithm>

#include "fuzz/report/phrases.h"
#include "fuzz/report/report.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {
namespace {

constexpr size_t kLineWidth = 80;
constexpr size_t kLabelWidth = 14;

// A label, and items with commas between them, folded to the line width.
std::string Row(std::string_view label, const std::vector<std::string>& items) {
  std::string text = fmt::format("{:<{}}", label, kLabelWidth);
  size_t line_start = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += ',';
    if (i > 0 && text.size() - line_start + items[i].size() + 2 > kLineWidth) {
      line_start = text.size() + 1;
      text += fmt::format("\n{:<{}}", "", kLabelWidth - 1);
    }
    text += (i > 0 ? " " : "") + items[i];
  }
  return text + '\n';
}

bool HasLied(const Tally& tally) {
  return std::ranges::any_of(tally.lying_disk, [](const auto& count) { return count.second > 0; });
}

std::string LyingDiskRows(const Tally& tally) {
  uint64_t total = 0;
  std::string rows;
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    const uint64_t count = CountOf(tally.lying_disk, kVerdictNames.at(i));
    if (!tally.lying_disk.contains(kVerdictNames.at(i))) continue;
    total += count;
    rows += Row("", {fmt::format("{:>9} {}", Grouped(count), kVerdictMeanings.at(i))});
  }
  return Row("lying disk", {fmt::format("{} of those states, in which losing data is no finding:",
                                        Grouped(total))}) +
         rows;
}

// Returns the rows that say what was searched: a recording, or a number of runs.
std::string WorkloadRows(const Report& report, bool has_figures) {
  std::string text;
  if (!report.build.empty()) text += Row("target", {report.build});
  if (const std::optional<RankedProgress>& ranked = report.ranked;
      has_figures && ranked && ranked->shape != 0) {
    text += Row("recorded", {ranked->recorded});
    for (size_t i = 0; i < ranked->unsynced_at_exit.size(); ++i)
      text += Row(i == 0 ? "unsynced" : "", {ranked->unsynced_at_exit[i]});
    if (ranked->unsynced_at_exit.empty()) text += Row("unsynced", {"nothing at the exit"});
  }
  if (!report.ranked && !report.of_saved_states && report.runs > 0)
    text += Row("runs", {fmt::format("{} in {}", Grouped(report.runs), Duration(report.seconds)),
                         fmt::format("seed {:#x}", report.seed),
                         fmt::format("digest {:016x}", report.digest)});
  if (const std::optional<ShardCount>& shards = report.shards)
    text += Row("shards",
                {fmt::format("{} of {}", shards->count - shards->missing.size(), shards->count)});
  return text;
}

// Returns the rows that say what the search has met. Only a sample can miss a fault or a probe by
// chance, so only that lists its zeros.
std::string SearchRows(const Report& report) {
  const Tally& tally = report.tally;
  const bool is_sample = !report.ranked && !report.of_saved_states;
  if (tally.crash_states == 0 && (!is_sample || report.findings.empty())) return "";
  std::string text =
      Row("crash states",
          {is_sample ? fmt::format("{} recovered and judged ({} a second)",
                                   Grouped(tally.crash_states), Grouped(StatesPerSecond(report)))
                     : fmt::format("{} judged in {}", Grouped(tally.crash_states),
                                   Duration(report.seconds))});
  const auto add = [&](std::string_view label, const std::vector<std::string>& items) {
    if (!items.empty() && !items[0].empty()) text += Row(label, items);
  };
  add("coverage", {DescribeCoverage(report)});
  std::vector<std::string> items;
  for (const auto& [name, count] : tally.operations)
    items.push_back(fmt::format("{} {}", name, Grouped(count)));
  add("operations", std::exchange(items, {}));
  if (tally.held_syncs > 0)
    add("held syncs", {fmt::format("{} held back, to see whether a promise comes first",
                                   Grouped(tally.held_syncs))});
  add("recordings", FurtherRecordings(tally));
  add("errors", {DescribeErrors(report)});
  for (const std::string_view name : faults::kFaultNames) {
    if (const uint64_t count = CountOf(tally.faults, name); count > 0 || is_sample)
      items.push_back(fmt::format("{} {}", name, Grouped(count)));
  }
  add("faults", items);
  if (is_sample && !report.build.empty())
    add("branches",
        {fmt::format("{} restored by CRIU", Grouped(CountOf(tally.branches, kRestored))),
         fmt::format("{} run from the start", Grouped(CountOf(tally.branches, kRerun)))});
  if (HasLied(tally)) text += LyingDiskRows(tally);
  add("judge runs", WaysOfJudging(tally));
  add("time", UsesOfTime(report));
  if (!is_sample) return text;
  add("probes",
      {fmt::format("{} of {} rare paths were reached", ProbesHit(report), tally.probes.size())});
  const std::vector<std::string> missed = report.ProbesNeverHit();
  if ((report.command == "fuzz" || report.command == "report") &&
      OutcomeOf(report) != Outcome::kFailed)
    add("never hit", missed.empty() ? std::vector<std::string>{"none"} : missed);
  return text;
}

std::string WholeStacks(const Finding& finding) {
  std::vector<CallAtFault> calls = finding.calls;
  if (finding.injected) calls.insert(calls.begin(), *finding.injected);
  std::string text;
  for (const CallAtFault& call : calls) {
    if (!call.stack.empty())
      text += fmt::format("  the stack of #{} {}:\n    {}\n", call.entry, call.operation,
                          fmt::join(call.stack, "\n    "));
  }
  return text;
}

}  // namespace

std::string ProgressLine(const Summary& summary) {
  const std::string states =
      fmt::format("{} crash states ({}/s)", Grouped(summary.tally.crash_states),
                  Grouped(StatesPerSecond(summary)));
  if (const std::optional<RankedProgress>& ranked = summary.ranked)
    return fmt::format("{:.0f}s  {}  {}", summary.seconds, states,
                       ranked->has_reached_floor() ? "the floor is reached"
                                                   : fmt::format("about {} left to the floor",
                                                                 Duration(ranked->seconds_left)));
  return fmt::format("{:.0f}s  {} runs  {}  probes {}/{}  findings {}", summary.seconds,
                     Grouped(summary.runs), states, ProbesHit(summary), summary.tally.probes.size(),
                     summary.findings.size());
}

std::string FormatSummary(const Report& report, bool colour, bool is_verbose) {
  std::string text;
  for (const Group& group : report.findings) {
    text += fmt::format(
        "{}{}{}\n{}{}\n", group.id,
        group.count > 1 ? fmt::format(" (in {})", Counted(group.count, UnitOf(group))) : "",
        report.IsAccepted(group) ? ", accepted" : "", DescribeGroup(report, group),
        is_verbose ? WholeStacks(group.shown()) : "");
  }
  const bool has_figures = is_verbose || OutcomeOf(report) != Outcome::kFailed;
  std::string rows = WorkloadRows(report, has_figures) + (has_figures ? SearchRows(report) : "");
  for (const std::string& warning : report.warnings) rows += Row("warning", {warning});
  if (!rows.empty()) text += rows + '\n';
  const std::string headline = Printable(Headline(report));
  constexpr std::array kColours = {32, 31, 33};
  const int code = kColours.at(static_cast<size_t>(OutcomeOf(report)));
  return fmt::format("{}{}\n", Printable(text),
                     colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", code, headline) : headline);
}

}  // namespace unplug::fuzz
