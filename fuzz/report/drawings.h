// The pictures of the HTML report, as markup for report.css.
#pragma once

#include "fuzz/report/markup.h"
#include "fuzz/search/summary.h"

namespace unplug::fuzz {

// Draws, for each chapter, a lane for each task and each file.
Markup DrawTimeline(const Timeline& timeline);

// A count that grows with time, on a scale up to `top`.
using Series = std::vector<std::pair<double, uint64_t>>;
Markup DrawPlot(std::string_view title, const Series& series, double seconds, uint64_t top);

using Bars = std::vector<std::pair<std::string, uint64_t>>;
Markup DrawBars(const Bars& bars);

}  // namespace unplug::fuzz
