// The wording and the escaping that all reports share.
#pragma once

#include <array>

#include "fuzz/core/summary.h"

namespace unplug::fuzz {

// Such as 1,234,567.
std::string Grouped(uint64_t number);
// Such as 1 sync, or 1,200 syncs.
std::string Counted(uint64_t number, std::string_view noun);
// Such as 4.2 s, 17 min or 2.5 h.
std::string Duration(double seconds);
uint64_t StatesPerSecond(const Summary& summary);
size_t ProbesHit(const Summary& summary);
uint64_t CountOf(const Counts& counts, std::string_view name);

// What became of the states with each of kVerdictNames.
inline constexpr std::array kVerdictMeanings = {
    "were whole all the same", "lost only the latest commits", "were refused with an error",
    "were silently wrong"};

// What a group's count counts.
inline const char* UnitOf(const Group& group) { return group.evidence ? "crash state" : "run"; }

// How much of the space the search has been through. Empty if there was no search.
std::string DescribeCoverage(const Summary& summary);
// The coverage, each reason for the lack of a verdict, and each warning, as lines of plain text.
// Every report has them beside the closing sentence.
std::string DescribeLimits(const Summary& summary);
std::string DescribeBranches(const Branches& branches);
using LabelledWords = std::vector<std::pair<std::string, std::string>>;
// The promise, the fix and the confirmation of a program's finding.
LabelledWords DescribeEvidence(const ProgramEvidence& evidence);

// What is to be said of a finding below its id, as lines of plain text.
std::string DescribeFinding(const Finding& finding);
// The same, with its size, its evidence and how to replay it.
std::string DescribeGroup(const Summary& summary, const Group& group);

// Valid UTF-8 with no control character but tab and newline; any other byte is shown as \xNN. Text
// past `most_bytes` gives way to three dots.
std::string Printable(std::string_view text, size_t most_bytes = SIZE_MAX);
// The same, with \n for a newline.
std::string OneLine(std::string_view text, size_t most_bytes = SIZE_MAX);
// The same as Printable, for HTML and XML, between tags or in an attribute.
std::string Markup(std::string_view text, size_t most_bytes = SIZE_MAX);

}  // namespace unplug::fuzz
