#include "fuzz/targets/postgres/script_parts.h"

#include <algorithm>

namespace unplug::fuzz::postgres {
namespace {

bool IsOfWord(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

// Each of these takes a text that starts with the thing, and returns its length. One that does not
// end takes the rest.

size_t LengthOfComment(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    ++at;
  }
  return at;
}

size_t LengthOfQuoted(std::string_view text, bool has_escapes) {
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text[0] && text.substr(at + 1, 1) != text.substr(0, 1)) return at + 1;
    if (text[at] == text[0] || (has_escapes && text[at] == '\\')) ++at;
  }
  return text.size();
}

// Returns one for a dollar sign that opens no quote.
size_t LengthOfDollarQuoted(std::string_view text) {
  const size_t second = std::ranges::find_if_not(text.substr(1), IsOfWord) - text.begin();
  if (text.substr(second, 1) != "$") return 1;
  const std::string_view tag = text.substr(0, second + 1);
  const size_t end = text.find(tag, tag.size());
  return end == std::string_view::npos ? text.size() : end + tag.size();
}

// A backslash at the end of a line continues it.
size_t LengthOfBackslashCommand(std::string_view text) {
  size_t end = text.find('\n');
  while (end != std::string_view::npos &&
         (text.substr(0, end).ends_with('\\') || text.substr(0, end).ends_with("\\\r")))
    end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

size_t LengthOfToken(std::string_view text) {
  if (text.starts_with("--") || text.starts_with("/*")) return LengthOfComment(text);
  if (text.starts_with("E'") || text.starts_with("e'"))
    return 1 + LengthOfQuoted(text.substr(1), true);
  if (text[0] == '\'' || text[0] == '"') return LengthOfQuoted(text, false);
  if (text[0] == '$') return LengthOfDollarQuoted(text);
  if (text.starts_with("\\;")) return 2;
  if (text[0] == '\\') return LengthOfBackslashCommand(text);
  if (!IsOfWord(text[0])) return 1;
  return std::ranges::find_if(text, [](char c) { return !IsOfWord(c) && c != '$'; }) - text.begin();
}

}  // namespace

std::vector<ScriptPart> SplitScript(std::string_view script) {
  std::vector<ScriptPart> parts;
  bool is_within = false;  // a statement
  int depth = 0;           // of parentheses
  for (size_t line = 1; !script.empty();) {
    const std::string_view token = script.substr(0, LengthOfToken(script));
    const bool is_blank = std::isspace(static_cast<unsigned char>(token[0])) != 0 ||
                          token.starts_with("--") || token.starts_with("/*");
    const bool is_command = token[0] == '\\' && token != "\\;";
    if (token == "(" || token == ")") depth = std::max(0, depth + (token == "(" ? 1 : -1));
    if ((token == ";" && depth == 0) ||
        (is_command && !token.starts_with("\\gset") && !token.starts_with("\\aset")))
      is_within = false;
    if (!is_within && !is_blank && token != ";") {
      parts.push_back({line, ""});
      is_within = true;
    }
    if (is_within) parts.back().text += token;
    if (is_command) is_within = false;
    line += std::ranges::count(token, '\n');
    script.remove_prefix(token.size());
  }
  return parts;
}

}  // namespace unplug::fuzz::postgres
