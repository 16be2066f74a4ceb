#include "fuzz/report/conclusion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "fuzz/case/text.h"
#include "fuzz/report/phrases.h"

namespace unplug::fuzz {
namespace {

std::string Shortfall(const ShardCount& shards) {
  std::vector<std::string> parts;
  for (const auto& [numbers, state] :
       {std::pair(&shards.missing, "missing"), std::pair(&shards.unfinished, "unfinished")}) {
    if (numbers->empty()) continue;
    const bool many = numbers->size() > 1;
    parts.push_back(fmt::format("shard{} {} of {} {} {}", many ? "s" : "",
                                fmt::join(*numbers, ", "), shards.count, many ? "are" : "is",
                                state));
  }
  return fmt::format("{}", fmt::join(parts, ", and "));
}

// Returns words such as "a, b and c".
std::string Listed(const std::vector<std::string>& words) {
  if (words.size() < 2) return fmt::format("{}", fmt::join(words, ""));
  return fmt::format("{} and {}", fmt::join(std::span(words).first(words.size() - 1), ", "),
                     words.back());
}

// Returns words such as "12 crash states of one life, with the faults lose and tear". A ranked
// search tries each fault that was asked for wherever it applies. Any other can claim only those
// that it met.
std::string WhatWasJudged(const Report& report) {
  const Tally& tally = report.tally;
  const std::optional<RankedProgress>& ranked = report.ranked;
  std::vector<std::string> names = ranked ? ranked->faults : std::vector<std::string>();
  for (const std::string_view name : faults::kFaultNames) {
    if (!ranked && CountOf(tally.faults, name) > 0) names.emplace_back(name);
  }
  std::string words = Counted(tally.crash_states, "crash state");
  if (tally.most_lives > 0)
    words += tally.most_lives == 1 ? " of one life"
                                   : fmt::format(" of up to {} lives in a row", tally.most_lives);
  words += names.empty()
               ? ", in which no fault changed anything"
               : fmt::format(", with the fault{} {}", names.size() > 1 ? "s" : "", Listed(names));
  if (ranked) words += fmt::format(" on {} rules", ranked->profile);
  if (ranked && !ranked->aim.empty()) words += ", only after " + ranked->aim;
  if (const std::vector<std::string> further = FurtherRecordings(tally); !further.empty())
    words += ", through " + Listed(further);
  if (IsExhaustive(report)) words += ", which is exhaustive for this one recording";
  if (ranked && ranked->shares < ranked->shards)
    words += fmt::format(", which is one of {} shards' shares", ranked->shards);
  if (ranked && !ranked->refused.empty())
    words += fmt::format("; {} was refused, so the program's fallback was tested", ranked->refused);
  if (const uint64_t failed = CountOf(tally.lying_disk, "failed-judge"); failed > 0)
    words += fmt::format(
        "; where the disk lied, {} failed the judge, which is a finding only with --must-detect",
        Grouped(failed));
  const uint64_t wrong = CountOf(tally.lying_disk, "silently-wrong");
  if (wrong > 0)
    words += fmt::format("; where the disk lied, {} {} silently wrong, which counts as no finding",
                         Grouped(wrong), wrong == 1 ? "was" : "were");
  return words;
}

}  // namespace

bool IsExhaustive(const Report& report) {
  const std::optional<RankedProgress>& ranked = report.ranked;
  // There is always another schedule, and another life.
  return ranked && report.tally.recordings.empty() && ranked->coverage &&
         ranked->total_coverage()->exhaustive() && ranked->shares == ranked->shards &&
         (ranked->possible_errors == 0 || ranked->further_runs_done == ranked->further_runs);
}

Outcome OutcomeOf(const Report& report) {
  if (report.HasFindingBeside(report.accepted)) return Outcome::kFailed;
  const bool is_whole = !report.interrupted && report.error.empty() &&
                        (!report.shards || Shortfall(*report.shards).empty());
  return is_whole && report.tally.crash_states > 0 ? Outcome::kPassed : Outcome::kNoVerdict;
}

std::string Headline(const Report& report) {
  const auto accepted = static_cast<size_t>(std::ranges::count_if(
      report.findings, [&](const Group& group) { return report.IsAccepted(group); }));
  const std::string beside = accepted > 0 ? fmt::format(", beside {} accepted", accepted) : "";
  const std::string shortfall = report.shards ? Shortfall(*report.shards) : "";
  const std::string and_shortfall = shortfall.empty() ? "" : "; " + shortfall;
  if (const size_t count = report.findings.size() - accepted; count > 0)
    return fmt::format("{}{}{}{}.", Counted(count, "finding"), report.interrupted ? " so far" : "",
                       beside, and_shortfall);
  if (report.interrupted) return fmt::format("Not finished, with nothing found so far{}.", beside);
  if (!report.error.empty())
    return fmt::format("No verdict: {}{}.",
                       report.error.substr(0, report.error.find_first_of(":;\n")), and_shortfall);
  if (!shortfall.empty()) return fmt::format("No verdict: {}.", shortfall);
  if (report.tally.crash_states == 0) return "No verdict: no crash state was explored.";
  if (report.of_saved_states && accepted > 0) return fmt::format("Nothing new found{}.", beside);
  if (report.of_saved_states)
    return report.runs == 1 ? "Nothing found: the saved state passes."
                            : "Nothing found: the saved states pass.";
  if (accepted == 0) return fmt::format("Nothing found in {}.", WhatWasJudged(report));
  return fmt::format("Nothing new found{}, in {}.", beside, WhatWasJudged(report));
}

}  // namespace unplug::fuzz
