// HTML, XML and Markdown in which text stays text without anyone having to remember that.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace unplug::fuzz {

// Well-formed markup. The only ways to make it are to escape a text, and to fill in a literal.
class Markup {
 public:
  Markup() = default;
  // Escapes the text, for use between tags or in an attribute. It is cut as by Printable.
  explicit Markup(std::string_view text, size_t most_bytes = SIZE_MAX);

  // Markup from the source itself; the constructor refuses any text that is not a constant.
  struct Literal {
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval Literal(const char* its_text) : text(its_text) {}
    const char* text;
  };
  // Fills in the pattern as fmt::format does, and escapes each argument that is a text.
  template <typename... Arguments>
  static Markup Of(Literal pattern, const Arguments&... arguments) {
    Markup markup;
    markup.text_ = fmt::format(fmt::runtime(pattern.text), Safe(arguments)...);
    return markup;
  }
  // Returns the report's own style sheet and script, which hold no user's text.
  static Markup Style();
  static Markup Script();

  Markup& operator+=(const Markup& more) {
    text_ += more.text_;
    return *this;
  }
  const std::string& str() const { return text_; }
  size_t size() const { return text_.size(); }
  bool empty() const { return text_.empty(); }

 private:
  template <typename T>
  static auto Safe(const T& argument) {
    if constexpr (std::is_arithmetic_v<T>) {
      static_assert(!std::is_same_v<T, char>);
      return argument;
    } else {
      return Markup(argument).text_;
    }
  }

  std::string text_;
};

// Returns the text as a block of code in Markdown, which nothing in it can end. A long text is cut.
std::string CodeBlock(std::string_view words);

}  // namespace unplug::fuzz
