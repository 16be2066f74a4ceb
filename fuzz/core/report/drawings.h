// The pictures of the HTML report, as markup for report.css.
#pragma once

#include "fuzz/core/summary.h"

namespace unplug::fuzz {

// For each chapter, a lane for each task and each file.
std::string DrawTimeline(const Timeline& timeline);

// A count that grows with time, on a scale up to `top`.
using Series = std::vector<std::pair<double, uint64_t>>;
std::string DrawPlot(std::string_view title, const Series& series, double seconds, uint64_t top);

using Bars = std::vector<std::pair<std::string, uint64_t>>;
std::string DrawBars(const Bars& bars);

}  // namespace unplug::fuzz
