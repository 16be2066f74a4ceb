// A summary in each form that people and CI systems read. All text in it stays text.
#pragma once

#include "fuzz/core/summary.h"

namespace unplug::fuzz {

// For a terminal.
std::string ProgressLine(const Summary& summary);
std::string FormatSummary(const Summary& summary, bool colour);

// One page that needs no other file. However many the findings, it stays under kMaxHtmlBytes.
std::string HtmlReport(const Summary& summary);
inline constexpr size_t kMaxHtmlBytes = 4'800'000;

// A test case for the search, and one for each group of findings.
std::string JunitReport(const Summary& summary);

// For the summary page of a CI job.
std::string MarkdownReport(const Summary& summary);

}  // namespace unplug::fuzz
