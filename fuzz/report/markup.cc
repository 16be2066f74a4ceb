#include "fuzz/report/markup.h"

#include <array>

#include "fuzz/case/text.h"
#include "fuzz/report/assets.h"

namespace unplug::fuzz {

Markup::Markup(std::string_view text, size_t most_bytes) {
  constexpr std::array kEntities = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  for (const char c : Printable(text, most_bytes)) {
    const size_t special = std::string_view("&<>\"'").find(c);
    special == std::string_view::npos ? text_ += c : text_ += kEntities.at(special);
  }
}

Markup Markup::Style() {
  Markup markup;
  markup.text_ = ReportStyle();
  return markup;
}

Markup Markup::Script() {
  Markup markup;
  markup.text_ = ReportScript();
  return markup;
}

}  // namespace unplug::fuzz
