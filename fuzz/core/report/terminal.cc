#include <fmt/format.h>

#include <algorithm>

#include "fuzz/core/report/report.h"
#include "fuzz/core/report/words.h"
#include "fuzz/core/target.h"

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
    total += count;
    rows += Row("", {fmt::format("{:>9} {}", Grouped(count), kVerdictMeanings.at(i))});
  }
  return Row("lying disk", {fmt::format("{} of those states, in which losing data is no finding:",
                                        Grouped(total))}) +
         rows;
}

std::string CampaignRows(const Summary& summary) {
  const Tally& tally = summary.tally;
  std::string text = summary.target.empty() ? "" : Row("target", {summary.target});
  // No run counts in such a summary.
  if (!summary.target.empty() && (summary.runs == 0 || summary.command == "shrink")) return text;
  text += Row("runs", {fmt::format("{} in {}", Grouped(summary.runs), Duration(summary.seconds)),
                       fmt::format("seed {:#x}", summary.seed),
                       fmt::format("digest {:016x}", summary.digest)});
  if (const std::optional<Summary::Shards>& shards = summary.shards)
    text += Row("shards",
                {fmt::format("{} of {}", shards->count - shards->missing.size(), shards->count)});
  text += Row("crash states",
              {fmt::format("{} recovered and judged ({} a second)", Grouped(tally.crash_states),
                           Grouped(StatesPerSecond(summary)))});
  std::vector<std::string> items;
  for (const auto& [name, count] : tally.operations)
    items.push_back(fmt::format("{} {}", name, Grouped(count)));
  if (!items.empty()) text += Row("operations", items);
  items.clear();
  for (const std::string_view name : faults::kFaultNames)
    items.push_back(fmt::format("{} {}", name, Grouped(CountOf(tally.faults, name))));
  text += Row("faults", items);
  if (!summary.target.empty())
    text += Row("branches",
                {fmt::format("{} restored by CRIU", Grouped(CountOf(tally.branches, kRestored))),
                 fmt::format("{} run from the start", Grouped(CountOf(tally.branches, kRerun)))});
  if (summary.target.empty() || HasLied(tally)) text += LyingDiskRows(tally);

  const std::vector<std::string> missed = summary.ProbesNeverHit();
  text += Row("probes", {fmt::format("{} of {} rare paths were reached", ProbesHit(summary),
                                     tally.probes.size())});
  if (summary.runs > 0) text += Row("coverage", {DescribeCoverage(summary)});
  const bool campaign = summary.command == "fuzz" || summary.command == "report";
  if (campaign && summary.outcome() != Summary::Outcome::kFailed)
    text += Row("never hit", missed.empty() ? std::vector<std::string>{"none"} : missed);
  return text;
}

std::string ProgramRows(const Summary& summary, const ProgramFacts& facts) {
  const Tally& tally = summary.tally;
  std::string text = facts.recorded.empty() ? "" : Row("recorded", {facts.recorded});
  for (size_t i = 0; i < facts.unsynced_at_exit.size(); ++i)
    text += Row(i == 0 ? "unsynced" : "", {facts.unsynced_at_exit[i]});
  if (!facts.recorded.empty() && facts.unsynced_at_exit.empty())
    text += Row("unsynced", {"nothing at the exit"});
  if (tally.crash_states == 0) return text;
  text +=
      Row("crash states",
          {fmt::format("{} judged in {}", Grouped(tally.crash_states), Duration(summary.seconds))});
  if (facts.coverage) text += Row("coverage", {DescribeCoverage(summary)});
  if (facts.held_syncs > 0)
    text += Row("held syncs", {fmt::format("{} held back, to see whether a promise comes first",
                                           Grouped(facts.held_syncs))});
  if (facts.branches) text += Row("errors", {DescribeBranches(*facts.branches)});
  std::vector<std::string> items;
  for (const std::string_view name : faults::kFaultNames) {
    if (const uint64_t count = CountOf(tally.faults, name))
      items.push_back(fmt::format("{} {}", name, Grouped(count)));
  }
  if (!items.empty()) text += Row("faults", items);
  return HasLied(tally) ? text + LyingDiskRows(tally) : text;
}

}  // namespace

std::string ProgressLine(const Summary& summary) {
  if (summary.program_facts) {
    const std::optional<FloorProgress>& floor = summary.program_facts->floor;
    return fmt::format("{:.0f}s  {} crash states ({}/s)  {}", summary.seconds,
                       Grouped(summary.tally.crash_states), Grouped(StatesPerSecond(summary)),
                       !floor             ? ""
                       : floor->reached() ? "the floor is reached"
                                          : fmt::format("about {} left to the floor",
                                                        Duration(floor->seconds_left)));
  }
  const size_t probes = summary.tally.probes.size();
  return fmt::format("{:.0f}s  {} runs  {} crash states ({}/s)  probes {}/{}  findings {}",
                     summary.seconds, Grouped(summary.runs), Grouped(summary.tally.crash_states),
                     Grouped(StatesPerSecond(summary)), ProbesHit(summary), probes,
                     summary.findings.size());
}

std::string FormatSummary(const Summary& summary, bool colour) {
  std::string text =
      summary.program_facts ? ProgramRows(summary, *summary.program_facts) : CampaignRows(summary);
  for (const std::string& warning : summary.warnings) text += Row("warning", {warning});
  for (const Group& group : summary.findings) {
    text += fmt::format(
        "\n{}{}{}\n{}", group.id,
        group.count > 1 ? fmt::format(" (in {})", Counted(group.count, UnitOf(group))) : "",
        group.accepted ? ", accepted" : "", DescribeGroup(summary, group));
  }
  const std::string headline = Printable(summary.Headline());
  constexpr std::array kColours = {32, 31, 33};
  const int code = kColours.at(static_cast<size_t>(summary.outcome()));
  return fmt::format("{}\n{}\n", Printable(text),
                     colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", code, headline) : headline);
}

}  // namespace unplug::fuzz
