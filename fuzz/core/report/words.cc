#include "fuzz/core/report/words.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace unplug::fuzz {
namespace {

constexpr size_t kMaxStoryLines = 30;

// The length of the printable character that starts the text, or zero.
size_t PrintableBytes(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80)
    return (first >= ' ' && first != 0x7f) || first == '\t' || first == '\n' ? 1 : 0;
  const size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3fU);
  }
  // Below 0xa0 are more control characters. XML has no surrogates, and no 0xfffe or 0xffff.
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0xa0, 0x800, 0x10000};
  const bool banned = (code >= 0xd800 && code <= 0xdfff) || (code | 1) == 0xffff || code > 0x10ffff;
  return code < kSmallest.at(length) || banned ? 0 : length;
}

}  // namespace

std::string Grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string Counted(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string Duration(double seconds) {
  if (seconds < 1) return fmt::format("{:.2f} s", seconds);
  if (seconds < 300) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

uint64_t StatesPerSecond(const Summary& summary) {
  const auto states = static_cast<double>(summary.tally.crash_states);
  return summary.seconds > 0 ? static_cast<uint64_t>(states / summary.seconds) : 0;
}

size_t ProbesHit(const Summary& summary) {
  return summary.tally.probes.size() - summary.ProbesNeverHit().size();
}

uint64_t CountOf(const Counts& counts, std::string_view name) {
  const auto found = counts.find(std::string(name));
  return found == counts.end() ? 0 : found->second;
}

std::string DescribeBranches(const Branches& branches) {
  return fmt::format("{} of {} were injected, each in a run of its own{}", Grouped(branches.count),
                     Counted(branches.possible, "possible error"),
                     branches.restored > 0
                         ? fmt::format("; CRIU restored {} of those", Grouped(branches.restored))
                         : "");
}

std::string DescribeCoverage(const Summary& summary) {
  const std::optional<ProgramFacts>& facts = summary.program_facts;
  if (!facts) {
    if (summary.runs == 0) return "";
    return fmt::format("a sample of {}, which reached {} of {}", Counted(summary.runs, "run"),
                       ProbesHit(summary), Counted(summary.tally.probes.size(), "probe"));
  }
  if (!facts->coverage) return "";
  if (facts->exhaustive())
    return "exhaustive: every state that these faults can leave of this one recording";
  const faults::Coverage& coverage = *facts->coverage;
  constexpr double kMaxDigits = 6;
  const std::string all = coverage.log10_plans > kMaxDigits
                              ? fmt::format("10^{:.0f}", coverage.log10_plans)
                              : Grouped(std::llround(std::pow(10, coverage.log10_plans)));
  return fmt::format(
      "{} the floor; {}% of the likely states, and {} of {} in full; about {} states are possible",
      facts->floor && facts->floor->reached() ? "reached" : "short of",
      100 * coverage.likely_plans_tried / std::max<uint64_t>(coverage.likely_plans, 1),
      Grouped(coverage.points_exhausted), Counted(coverage.points, "crash point"), all);
}

std::string DescribeLimits(const Summary& summary) {
  const std::string coverage = DescribeCoverage(summary);
  std::string text = coverage.empty() ? "" : fmt::format("coverage: {}\n", coverage);
  if (!summary.obstacle.empty()) text += fmt::format("no verdict: {}\n", summary.obstacle);
  for (const std::string& warning : summary.warnings) text += fmt::format("warning: {}\n", warning);
  return text;
}

LabelledWords DescribeEvidence(const ProgramEvidence& evidence) {
  LabelledWords facts = {
      {"broken promise", evidence.promise + " (--promise picks the lines that count)"}};
  if (const std::optional<Confirmation>& confirmation = evidence.confirmation)
    facts.emplace_back(confirmation->confirmed ? "confirmed" : "not confirmed",
                       confirmation->detail);
  if (const std::optional<Fix>& fix = evidence.fix) {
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
  return text;
}

std::string DescribeGroup(const Summary& summary, const Group& group) {
  std::string text = DescribeFinding(group.shown());
  if (!group.evidence) text += fmt::format("  operations: {}\n", group.shown().operations);
  for (const auto& [label, words] :
       group.evidence ? DescribeEvidence(*group.evidence) : LabelledWords())
    text += fmt::format("  {}: {}\n", label, words);
  if (!group.script_path.empty()) text += fmt::format("  sql: {}\n", group.script_path);
  if (group.replay_words.empty()) return text + "  its case is not saved\n";
  return text + fmt::format("  replay with: {}\n", summary.ReplayCommand(group));
}

std::string Printable(std::string_view text, size_t most_bytes) {
  std::string result;
  while (!text.empty() && result.size() < most_bytes) {
    const size_t length = PrintableBytes(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return text.empty() ? result : result + "...";
}

std::string OneLine(std::string_view text, size_t most_bytes) {
  std::string result;
  for (const char c : Printable(text, most_bytes)) c == '\n' ? result += "\\n" : result += c;
  return result;
}

std::string Markup(std::string_view text, size_t most_bytes) {
  constexpr std::array kEntities = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string result;
  for (const char c : Printable(text, most_bytes)) {
    const size_t special = std::string_view("&<>\"'").find(c);
    special == std::string_view::npos ? result += c : result += kEntities.at(special);
  }
  return result;
}

}  // namespace unplug::fuzz
