#include "fuzz/case/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"

namespace unplug::fuzz {

std::vector<std::string> ItemsOf(const Flags& flags, const std::string& name) {
  const std::string value = SettingOf(flags, name);
  return SplitLines(value, value.ends_with('\0') ? '\0' : '\n');
}

std::string ValueOfItems(Option::Type type, const std::vector<std::string>& items) {
  const auto is_line = [](const std::string& item) {
    return !item.empty() && item.find('\n') == std::string::npos;
  };
  if (type == Option::Type::kList && std::ranges::all_of(items, is_line)) return JoinLines(items);
  std::string value;
  for (const std::string& item : items) value += item + '\0';
  return value;
}

void FillFlags(const OptionList& options, const Flags& other, Flags& flags) {
  const Flags given = flags;
  for (const Option& option : options) {
    if (!IsGiven(other, option.name) || IsGiven(given, option.excludes)) continue;
    if (option.type == Option::Type::kList) {
      const std::vector<std::string> own = ItemsOf(given, option.name);
      std::vector<std::string> items = own;
      for (const std::string& item : ItemsOf(other, option.name)) {
        if (std::ranges::count(own, item) == 0) items.push_back(item);
      }
      flags[option.name] = ValueOfItems(option.type, items);
    } else if (!IsGiven(given, option.name)) {
      flags[option.name] = other.at(option.name);
    }
  }
}

void RefuseConflicts(const OptionList& options, const Flags& flags) {
  for (const Option& option : options) {
    if (!IsGiven(flags, option.name)) continue;
    const char* dashes = option.Has(Option::kNoFlag) ? "" : "--";
    if (IsGiven(flags, option.excludes))
      throw BadInput(
          fmt::format("give either --{} or --{}, and not both", option.name, option.excludes));
    if (!option.needs.empty() && !IsGiven(flags, option.needs))
      throw BadInput(fmt::format("{0}{1} needs {0}{2}", dashes, option.name, option.needs));
  }
}

std::string FlagsAsWords(const OptionList& options, const Flags& flags) {
  std::string words;
  for (const Option& option : options) {
    if (!IsGiven(flags, option.name) ||
        !(option.Has(Option::kDecidesRuns) || option.Has(Option::kShown)))
      continue;
    const bool is_list = option.type == Option::Type::kList;
    for (const std::string& value :
         is_list ? ItemsOf(flags, option.name) : std::vector{flags.at(option.name)})
      words += " --" + option.name +
               (option.type == Option::Type::kSwitch ? "" : " " + ShellQuote(value));
  }
  return words;
}

}  // namespace unplug::fuzz
