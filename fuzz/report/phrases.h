// The wording that all reports share.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "fuzz/case/text.h"
#include "fuzz/report/conclusion.h"

namespace unplug::fuzz {

uint64_t StatesPerSecond(const Summary& summary);
size_t ProbesHit(const Summary& summary);
// Returns how many errors were injected into real processes, each in a run of its own.
inline uint64_t ErrorsInjected(const Tally& tally) {
  return CountOf(tally.branches, kRestored) + CountOf(tally.branches, kRerun);
}

// Returns words such as "3 later lives", for each kind of further recording that there was.
std::vector<std::string> FurtherRecordings(const Tally& tally);

// What became of the states with each of kVerdictNames.
inline constexpr std::array kVerdictMeanings = {
    "were whole all the same", "lost only the latest commits", "were refused with an error",
    "were silently wrong", "failed the judge"};

// Returns the noun for what a group's count counts.
inline const char* UnitOf(const Group& group) {
  return group.counts_states() ? "crash state" : "run";
}

// Says how much of the space the search has been through. Empty if there was no search.
std::string DescribeCoverage(const Report& report);
// Returns the coverage, each reason for the lack of a verdict, and each warning, as lines of plain
// text. Every report has them beside the closing sentence.
std::string DescribeLimits(const Report& report);
// Says how many errors a ranked search has injected. Empty if none was possible.
std::string DescribeErrors(const Summary& summary);

// Returns the broken promise, the confirmation and the fix, as far as the finding has them.
using LabelledWords = std::vector<std::pair<std::string, std::string>>;
LabelledWords DescribeAdvice(const Finding& finding);
// Returns what is to be said of a finding below its id, as lines of plain text.
std::string DescribeFinding(const Finding& finding);
// Returns the same, with how to replay it.
std::string DescribeGroup(const Report& report, const Group& group);

// Returns what the time of a ranked search went to, the largest part first.
std::vector<std::string> UsesOfTime(const Report& report);
// Returns words such as "12 cold" for each way in which states were judged.
std::vector<std::string> WaysOfJudging(const Tally& tally);

}  // namespace unplug::fuzz
