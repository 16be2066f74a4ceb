#include "fuzz/core/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "faults/fault.h"
#include "fuzz/core/target.h"

namespace unplug::fuzz {
namespace {

constexpr size_t kLineWidth = 80;
constexpr size_t kLabelWidth = 14;
constexpr size_t kMaxStoryLines = 30;

std::string Grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

uint64_t Rate(const Summary& summary) {
  return summary.seconds > 0
             ? static_cast<uint64_t>(static_cast<double>(summary.tally.crash_states) /
                                     summary.seconds)
             : 0;
}

uint64_t CountOf(const Counts& counts, std::string_view name) {
  const auto found = counts.find(std::string(name));
  return found == counts.end() ? 0 : found->second;
}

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

std::string LyingDiskRows(const Tally& tally) {
  constexpr std::array kMeanings = {"were whole all the same", "lost only the latest commits",
                                    "were refused with an error", "were silently wrong"};
  uint64_t total = 0;
  std::string rows;
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    const uint64_t count = CountOf(tally.lying_disk, kVerdictNames.at(i));
    total += count;
    rows += Row("", {fmt::format("{:>9} {}", Grouped(count), kMeanings.at(i))});
  }
  return Row("lying disk", {fmt::format("{} of those states, in which losing data is no finding:",
                                        Grouped(total))}) +
         rows;
}

std::string FormatFinding(const Summary& summary, const Summary::Group& group) {
  const Finding& finding = group.first;
  std::string text = fmt::format("\n{}{}\n  {}\n", finding.id(),
                                 group.count > 1 ? fmt::format(" (in {} runs)", group.count) : "",
                                 finding.failure.message);
  // The last crash matters most, but a sanitizer's report starts with what matters.
  const size_t hidden = finding.story.size() - std::min(finding.story.size(), kMaxStoryLines);
  const size_t first = finding.failure.kind == "sanitizer" ? 0 : hidden;
  if (first > 0)
    text +=
        fmt::format("    ({} earlier lines; add --trace to the command below for all)\n", hidden);
  for (size_t i = first; i < finding.story.size() - hidden + first; ++i)
    text += fmt::format("    {}\n", finding.story[i]);
  text += fmt::format("  expected: {}\n", finding.expected());
  if (!finding.failure.seen.empty()) text += fmt::format("  seen: {}\n", finding.seen());
  if (!finding.failure.source.empty()) text += fmt::format("  at: {}\n", finding.failure.source);
  if (!finding.filesystems.empty())
    text += fmt::format("  possible on: {}\n", fmt::join(finding.filesystems, ", "));
  text += fmt::format("  operations: {}\n", finding.operations);
  return text + fmt::format("  replay with: {}\n", summary.ReplayCommand(group));
}

std::string VerdictLine(const Summary& summary, bool colour) {
  const size_t count = summary.findings.size();
  std::string line = "Nothing found: every promise held, in every crash state of an honest disk.";
  if (summary.tally.crash_states == 0) line = "No verdict: no crash state was explored.";
  if (summary.interrupted) line = "Interrupted, with nothing found so far.";
  if (count > 0)
    line = fmt::format("{} finding{}{}.", count, count > 1 ? "s" : "",
                       summary.interrupted ? " before the interruption" : "");
  return colour ? fmt::format("\x1b[1;{}m{}\x1b[0m", count > 0 ? 31 : 32, line) : line;
}

}  // namespace

void Summary::Add(uint64_t run_seed, const RunResult& result) {
  ++runs;
  digest += faults::Mix(run_seed, result.digest);
  tally.Add(result.tally);
  if (!result.finding) return;
  const auto same = std::ranges::find(findings, result.finding->id(),
                                      [](const Group& group) { return group.first.id(); });
  if (same == findings.end()) {
    findings.push_back({*result.finding});
  } else {
    ++same->count;
  }
}

std::vector<std::string> Summary::ProbesNeverHit() const {
  std::vector<std::string> names;
  for (const auto& [name, count] : tally.probes) {
    if (count == 0) names.push_back(name);
  }
  return names;
}

std::string ProgressLine(const Summary& summary) {
  const size_t probes = summary.tally.probes.size();
  return fmt::format("{:.0f}s  {} runs  {} crash states ({}/s)  probes {}/{}  findings {}",
                     summary.seconds, Grouped(summary.runs), Grouped(summary.tally.crash_states),
                     Grouped(Rate(summary)), probes - summary.ProbesNeverHit().size(), probes,
                     summary.findings.size());
}

std::string FormatSummary(const Summary& summary, bool colour) {
  const Tally& tally = summary.tally;
  std::string text =
      Row("runs",
          {fmt::format("{} in {:.1f} s", Grouped(summary.runs), summary.seconds),
           fmt::format("seed {:#x}", summary.seed), fmt::format("digest {:016x}", summary.digest)});
  text += Row("crash states", {fmt::format("{} recovered and judged ({} a second)",
                                           Grouped(tally.crash_states), Grouped(Rate(summary)))});
  std::vector<std::string> items;
  for (const auto& [name, count] : tally.operations)
    items.push_back(fmt::format("{} {}", name, Grouped(count)));
  if (!items.empty()) text += Row("operations", items);
  items.clear();
  for (const std::string_view name : faults::kFaultNames)
    items.push_back(fmt::format("{} {}", name, Grouped(CountOf(tally.faults, name))));
  text += Row("faults", items) + LyingDiskRows(tally);

  const std::vector<std::string> missed = summary.ProbesNeverHit();
  text += Row("probes", {fmt::format("{} of {} rare paths were reached",
                                     tally.probes.size() - missed.size(), tally.probes.size())});
  if (summary.command == "fuzz" && summary.findings.empty())
    text += Row("never hit", missed.empty() ? std::vector<std::string>{"none"} : missed);
  for (const Summary::Group& group : summary.findings) text += FormatFinding(summary, group);
  return text + '\n' + VerdictLine(summary, colour) + '\n';
}

}  // namespace unplug::fuzz
