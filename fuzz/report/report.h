// A summary in each form that people and CI systems read. All text in it stays text.
#pragma once

#include "fuzz/report/conclusion.h"

namespace unplug::fuzz {

// Returns the line that shows a search under way, for a terminal.
std::string ProgressLine(const Summary& summary);
// Returns the findings, and then the figures of the search. Beside a finding that fails it, the
// figures and the whole stacks are left out unless `is_verbose`.
std::string FormatSummary(const Report& report, bool colour, bool is_verbose = false);

// Returns one page that needs no other file. However many the findings, it stays under
// kMaxHtmlBytes.
std::string HtmlReport(const Report& report);
inline constexpr size_t kMaxHtmlBytes = 4'800'000;

// Returns a test case for the search, and one for each group of findings.
std::string JunitReport(const Report& report);

// Returns the report for the summary page of a CI job.
std::string MarkdownReport(const Report& report);

}  // namespace unplug::fuzz
