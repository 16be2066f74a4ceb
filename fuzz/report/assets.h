// report.css and report.js, which the build embeds.
#pragma once

#include <string_view>

namespace unplug::fuzz {

std::string_view ReportStyle();
std::string_view ReportScript();

}  // namespace unplug::fuzz
