// A flag's value as the text that a case or a campaign's state holds. Empty text is the default.
#pragma once

#include <fmt/format.h>

#include <sstream>
#include <string>
#include <vector>

namespace unplug::cli {

struct FlagText {
  std::string Of(const std::string& value) const { return value; }
  std::string Of(bool value) const { return value ? "yes" : ""; }
  std::string Of(const std::vector<std::string>& values) const {
    std::string text = fmt::format("{}", fmt::join(values, std::string_view(&separator, 1)));
    return ends_last_word && !values.empty() ? text + separator : text;
  }

  void Read(const std::string& text, std::string& value) const { value = text; }
  void Read(const std::string& text, bool& value) const { value = !text.empty(); }
  // Adds to the list.
  void Read(const std::string& text, std::vector<std::string>& values) const {
    std::istringstream words(text);
    for (std::string word; std::getline(words, word, separator);) values.push_back(word);
  }

  char separator;       // of a list's words
  bool ends_last_word;  // so that it may be empty
};

}  // namespace unplug::cli
