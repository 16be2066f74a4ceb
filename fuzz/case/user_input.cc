#include "fuzz/case/user_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "faults/model/hash.h"
#include "fuzz/case/number.h"

namespace unplug::fuzz {

size_t PlaceAmong(std::string_view flag, std::string_view word,
                  const std::vector<std::string_view>& names) {
  const size_t index = std::ranges::find(names, word) - names.begin();
  if (index == names.size())
    throw BadInput(fmt::format("{} does not know \"{}\"; choose from: {}", flag, word,
                               fmt::join(names, ", ")));
  return index;
}

std::vector<std::string_view> SplitList(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    const size_t end = std::min(list.find_first_of(", "), list.size());
    if (end > 0) words.push_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return words;
}

uint64_t ParseSeed(const std::string& word) {
  const bool hex = word.starts_with("0x") || word.starts_with("0X");
  return ParseNumber<uint64_t>(std::string_view(word).substr(hex ? 2 : 0), hex ? 16 : 10)
      .value_or(faults::Hash(word));
}

std::chrono::duration<double> ParseDuration(const std::string& word, std::string_view flag) {
  double number = 0;
  const std::string_view unit =
      std::from_chars(word.data(), word.data() + word.size(), number, std::chars_format::fixed).ptr;
  const std::map<std::string_view, double> seconds = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
  if (!(number > 0) || !seconds.contains(unit))
    throw BadInput(
        fmt::format("{} takes a duration such as 90s, 10m or 2h, and not \"{}\"", flag, word));
  return std::chrono::duration<double>(number * seconds.at(unit));
}

uint64_t ParseCount(const std::string& word, std::string_view flag, uint64_t most) {
  const uint64_t count = ParseNumber<uint64_t>(word, 10).value_or(0);
  if (count == 0 || count > most)
    throw BadInput(
        fmt::format("{} takes a whole number from 1 to {}, and not \"{}\"", flag, most, word));
  return count;
}

std::string ShellQuote(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./,+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string ShellWords(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + ShellQuote(word);
  return line;
}

faults::FaultSet ParseFaults(std::string_view list, std::string_view flag) {
  if (list == "all") return faults::FaultSet::All();
  faults::FaultSet chosen;
  for (const std::string_view name : SplitList(list))
    chosen.Add(faults::kFaults.at(Choose(flag, name, faults::kFaultNames)));
  if (chosen.empty()) throw BadInput(fmt::format("{} names no fault", flag));
  return chosen;
}

const faults::Profile& ParseProfile(std::string_view name, std::string_view flag) {
  return faults::kProfiles.at(Choose(flag, name, faults::kProfiles, &faults::Profile::name));
}

}  // namespace unplug::fuzz
