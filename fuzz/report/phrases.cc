#include "fuzz/report/phrases.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace unplug::fuzz {
namespace {

constexpr size_t kMaxStoryLines = 30;

}  // namespace

uint64_t StatesPerSecond(const Summary& summary) {
  const auto states = static_cast<double>(summary.tally.crash_states);
  return summary.seconds > 0 ? static_cast<uint64_t>(states / summary.seconds) : 0;
}

size_t ProbesHit(const Summary& summary) {
  return summary.tally.probes.size() - summary.ProbesNeverHit().size();
}

std::vector<std::string> FurtherRecordings(const Tally& tally) {
  std::vector<std::string> words;
  for (const auto& [kind, one, many] :
       {std::tuple(kLaterLives, "later life", "later lives"),
        std::tuple(kRecoveries, "recovery", "recoveries"),
        std::tuple(kSchedules, "further schedule", "further schedules")}) {
    if (const uint64_t count = CountOf(tally.recordings, kind); count > 0)
      words.push_back(fmt::format("{} {}", Grouped(count), count == 1 ? one : many));
  }
  return words;
}

std::string DescribeErrors(const Summary& summary) {
  if (!summary.ranked || summary.ranked->possible_errors == 0) return "";
  const uint64_t restored = CountOf(summary.tally.branches, kRestored);
  return fmt::format(
      "{} of {} were injected, each in a run of its own{}", Grouped(ErrorsInjected(summary.tally)),
      Counted(summary.ranked->possible_errors, "possible error"),
      restored > 0 ? fmt::format("; CRIU restored {} of those", Grouped(restored)) : "");
}

std::string DescribeCoverage(const Report& report) {
  const std::optional<RankedProgress>& ranked = report.ranked;
  if (report.of_saved_states || (ranked ? !ranked->coverage : report.runs == 0)) return "";
  if (!ranked)
    return fmt::format("a sample of {}, which reached {} of {}", Counted(report.runs, "run"),
                       ProbesHit(report), Counted(report.tally.probes.size(), "probe"));
  if (IsExhaustive(report))
    return "exhaustive: every state that these faults can leave of this one recording";
  const faults::Coverage coverage = *ranked->total_coverage();
  constexpr double kMaxDigits = 6;
  const std::string all = coverage.log10_plans > kMaxDigits
                              ? fmt::format("10^{:.0f}", coverage.log10_plans)
                              : Grouped(std::llround(std::pow(10, coverage.log10_plans)));
  return fmt::format(
      "{} {} floor; {}% of the likely states, and {} of {} in full; about {} states are possible",
      ranked->has_reached_floor() ? "reached" : "short of",
      ranked->shares < ranked->shards ? "its share of the" : "the",
      100 * coverage.likely_plans_tried / std::max<uint64_t>(coverage.likely_plans, 1),
      Grouped(coverage.points_exhausted), Counted(coverage.points, "crash point"), all);
}

std::string DescribeLimits(const Report& report) {
  const std::string coverage = DescribeCoverage(report);
  std::string text = coverage.empty() ? "" : fmt::format("coverage: {}\n", coverage);
  if (!report.error.empty()) text += fmt::format("no verdict: {}\n", report.error);
  for (const std::string& warning : report.warnings) text += fmt::format("warning: {}\n", warning);
  return text;
}

LabelledWords DescribeAdvice(const Finding& finding) {
  LabelledWords facts;
  if (!finding.promise.empty())
    facts.emplace_back("broken promise",
                       finding.promise + " (--promise picks the lines that count)");
  if (const std::optional<Confirmation>& confirmation = finding.confirmation)
    facts.emplace_back(confirmation->confirmed ? "confirmed" : "not confirmed",
                       confirmation->detail);
  if (const std::optional<Fix>& fix = finding.fix) {
    for (const std::string& step : fix->steps) facts.emplace_back("fix", step);
    facts.emplace_back(fix->verified        ? "verified"
                       : fix->steps.empty() ? "no fix"
                                            : "not verified",
                       fix->detail);
  }
  return facts;
}

std::string DescribeFinding(const Finding& finding) {
  std::string text = fmt::format("  {}\n", finding.failure.message);
  // The last crash matters most, but a sanitizer's report starts with what matters.
  const size_t hidden = finding.story.size() - std::min(finding.story.size(), kMaxStoryLines);
  const size_t first = finding.failure.kind == "sanitizer" ? 0 : hidden;
  if (first > 0) text += fmt::format("    ({} earlier lines, which the trace has)\n", hidden);
  for (size_t i = first; i < finding.story.size() - hidden + first; ++i)
    text += fmt::format("    {}\n", finding.story[i]);
  text += fmt::format("  expected: {}\n", finding.expected());
  if (!finding.failure.seen.empty()) text += fmt::format("  seen: {}\n", finding.seen());
  if (!finding.failure.source.empty()) text += fmt::format("  at: {}\n", finding.failure.source);
  if (!finding.filesystems.empty())
    text += fmt::format("  possible on: {}\n", fmt::join(finding.filesystems, ", "));
  for (const auto& [label, words] : DescribeAdvice(finding))
    text += fmt::format("  {}: {}\n", label, words);
  return text;
}

std::string DescribeGroup(const Report& report, const Group& group) {
  const CaseLinks links = report.LinksOf(group);
  std::string text = DescribeFinding(group.shown());
  if (!group.counts_states()) text += fmt::format("  operations: {}\n", group.shown().operations);
  for (const auto& [name, path] : links.beside) text += fmt::format("  {}: {}\n", name, path);
  return text + (links.replay.empty() ? "  its case is not saved\n"
                                      : fmt::format("  replay with: {}\n", links.replay));
}

std::vector<std::string> UsesOfTime(const Report& report) {
  if (report.tally.microseconds.empty()) return {};
  std::multimap<double, const char*, std::greater<>> uses;
  constexpr double kLeastShown = 0.005;  // less would be printed as zero
  double rest = report.seconds;
  for (const auto& [use, words] :
       {std::pair(kJudging, "waiting for the judge"), std::pair(kRecording, "set-up and recording"),
        std::pair(kLayingOut, "laying out states")}) {
    const double seconds = static_cast<double>(CountOf(report.tally.microseconds, use)) / 1e6;
    if (seconds >= kLeastShown) uses.emplace(seconds, words);
    rest -= seconds;
  }
  if (rest >= kLeastShown) uses.emplace(rest, "choosing states and reporting");
  std::vector<std::string> items;
  items.reserve(uses.size());
  for (const auto& [seconds, words] : uses)
    items.push_back(fmt::format("{} {}", Duration(seconds), words));
  return items;
}

std::vector<std::string> WaysOfJudging(const Tally& tally) {
  std::vector<std::string> items;
  for (const auto& [way, words] : {std::pair(kCold, "cold"), std::pair(kWarm, "warm"),
                                   std::pair(kSkipped, "skipped as equal in all that it reads")}) {
    if (const uint64_t count = CountOf(tally.judgings, way); count > 0)
      items.push_back(fmt::format("{} {}", Grouped(count), words));
  }
  return items;
}

}  // namespace unplug::fuzz
