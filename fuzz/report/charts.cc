#include <fmt/format.h>

#include <algorithm>

#include "fuzz/report/drawings.h"
#include "fuzz/report/phrases.h"

namespace unplug::fuzz {
namespace {

double Percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

}  // namespace

Markup DrawPlot(std::string_view title, const Series& series, double seconds, uint64_t top) {
  std::string path = "M0 100";
  for (const auto& [at, count] : series) {
    path += fmt::format("H{:.2f}V{:.2f}", Percent(at, seconds),
                        100 - Percent(static_cast<double>(count), static_cast<double>(top)));
  }
  return Markup::Of(
      R"(<figure class="plot"><h3>{0}</h3><div class="axis">{1}</div>)"
      R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="{0} over time">)"
      R"(<path class="area" d="{2}H100V100Z"/><path class="line" d="{2}H100"/></svg>)"
      R"(<div class="axis"><span>0</span><span>{3}</span></div></figure>)",
      title, Grouped(top), path, Duration(seconds));
}

Markup DrawBars(const Bars& bars) {
  uint64_t most = 0;
  for (const auto& [name, count] : bars) most = std::max(most, count);
  Markup rows;
  for (const auto& [name, count] : bars) {
    rows += Markup::Of(R"(<tr><th>{}</th><td>{}</td><td><i style="width:{:.1f}%"></i></td></tr>)",
                       Markup(name, 80), Grouped(count),
                       Percent(static_cast<double>(count), static_cast<double>(most)));
  }
  return Markup::Of(R"(<table class="bars">{}</table>)", rows);
}

}  // namespace unplug::fuzz
