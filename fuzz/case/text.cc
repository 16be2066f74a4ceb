#include "fuzz/case/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <sstream>

#include "fuzz/case/errors.h"

namespace unplug::fuzz {
namespace {

// The length of the printable character that starts the text, or zero.
size_t PrintableBytes(std::string_view text) {
  text = text.substr(0, 4);
  if (utf8::find_invalid(text.begin(), text.end()) == text.begin()) return 0;
  const auto* next = text.begin();
  const uint32_t code = utf8::unchecked::next(next);
  const bool is_control =
      (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7f && code < 0xa0);
  // XML has no 0xfffe and no 0xffff.
  return is_control || (code | 1) == 0xffff ? 0 : next - text.begin();
}

}  // namespace

std::string_view WithoutByteOrderMark(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    throw BadCase("it is in UTF-16; save it as UTF-8");
  return bytes.substr(utf8::starts_with_bom(bytes) ? sizeof(utf8::bom) : 0);
}

std::string JoinLines(const std::vector<std::string>& lines) {
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::vector<std::string> SplitLines(const std::string& text, char separator) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line, separator);) lines.push_back(line);
  return lines;
}

std::string Printable(std::string_view text, size_t most_bytes) {
  std::string result;
  while (!text.empty() && result.size() < most_bytes) {
    const size_t length = PrintableBytes(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return text.empty() ? result : result + "...";
}

std::string OneLine(std::string_view text, size_t most_bytes) {
  std::string result;
  for (const char c : Printable(text, most_bytes)) c == '\n' ? result += "\\n" : result += c;
  return result;
}

std::string Grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string Counted(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string Duration(double seconds) {
  if (seconds < 1) return fmt::format("{:.2f} s", seconds);
  if (seconds < 300) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace unplug::fuzz
