#include "cli/scenario_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

#include "cli/stored_flags.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::cli {
namespace {

constexpr size_t kMaxScenarioBytes = size_t{1} << 20;

std::string TextOf(const toml::node& node, bool may_be_boolean = false) {
  if (const toml::value<int64_t>* number = node.as_integer()) return std::to_string(number->get());
  if (const toml::value<double>* number = node.as_floating_point())
    return fmt::format("{}", number->get());
  if (node.is_boolean() && may_be_boolean) return node.as_boolean()->get() ? "true" : "false";
  if (!node.is_string()) throw BadInput("takes text in quotes");
  const std::string& text = node.as_string()->get();
  if (text.find('\0') != std::string::npos) throw BadInput("holds a zero byte");
  return text;
}

std::string ValueOfLists(const toml::node& node) {
  if (!node.is_table()) throw BadInput("takes a table, with a list for each name");
  std::vector<std::string> items;
  for (const auto& [name, list] : *node.as_table()) {
    if (!list.is_array() || list.as_array()->empty() || name.str().find('=') != std::string::npos)
      throw BadInput(fmt::format("needs a plain name and a list of values, and \"{}\" lacks that",
                                 name.str()));
    for (const toml::node& item : *list.as_array())
      items.push_back(fmt::format("{}={}", name.str(), TextOf(item, true)));
  }
  return ValueOfItems(fuzz::Option::Type::kList, items);
}

// Returns the flag's value for what a scenario file gives the option.
std::string ValueOfNode(const fuzz::Option& option, const toml::node& node) {
  using enum fuzz::Option::Type;
  if (option.type == kLists) return ValueOfLists(node);
  if (option.type == kSwitch && !node.is_boolean()) throw BadInput("takes true or false");
  if (option.type == kSwitch || (option.Has(fuzz::Option::kMayBeSwitch) && node.is_boolean()))
    return node.as_boolean()->get()                   ? fuzz::kSwitchedOn
           : option.Has(fuzz::Option::kIsOnByDefault) ? fuzz::kSwitchedOff
                                                      : "";
  if (option.type == kText && node.is_array()) throw BadInput("takes one value, and no list");
  std::vector<std::string> items;
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) items.push_back(TextOf(item));
  } else {
    items = option.type == kWords ? std::vector<std::string>{"sh", "-c", TextOf(node)}
                                  : std::vector{TextOf(node)};
  }
  if (option.type == kList || option.type == kWords) return ValueOfItems(option.type, items);
  std::string value = option.type == kShell && node.is_array()
                          ? fuzz::ShellWords(items)
                          : fmt::format("{}", fmt::join(items, ","));
  // As on the command line, a value that went missing must not turn into a default.
  if (value.find_first_not_of(" \t\r\n") == std::string::npos) throw BadInput("is empty");
  return value;
}

std::string ValueOfKey(const fuzz::TargetKind& kind, const std::string& key,
                       const toml::node& node) {
  const fuzz::OptionList options = CampaignOptionsFor(kind);
  const auto option = std::ranges::find(options, key, &fuzz::Option::name);
  if (key == "target") throw BadInput("is no key of a scenario");
  if (option == options.end() && (key == "driver" || key == "command"))
    throw BadInput(key == "driver" ? "is for `unplug fuzz`, and not for `unplug run`"
                                   : "is for `unplug run`; `unplug fuzz` needs a driver");
  if (option == options.end()) {
    std::vector<std::string> keys(options.size());
    std::ranges::transform(options, keys.begin(), &fuzz::Option::name);
    throw BadInput(fmt::format("is no known key; these are: {}", fmt::join(keys, ", ")));
  }
  std::string value = ValueOfNode(*option, node);
  // It is tried alone, so that a bad value is reported with its line.
  fuzz::Flags alone = {{key, value}};
  alone.insert({{"command", "true"}, {"driver", "true"}});
  try {
    SearchOptionsOf(alone, {}, "");
    kind.make(kind.settings_of(alone), {});
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("is wrong: {}", error.what()));
  }
  return value;
}

fuzz::Flags ReadScenarioFile(const fuzz::TargetKind& kind, const std::string& path) {
  toml::table table;
  try {
    table = toml::parse(fuzz::ReadTextFile(path, kMaxScenarioBytes));
  } catch (const toml::parse_error& error) {
    throw BadInput(fmt::format("{}: line {}: this is not TOML: {}", path, error.source().begin.line,
                               error.description()));
  }
  fuzz::Flags flags;
  const auto read = [&](const std::string& name, const toml::key& key, const toml::node& node) {
    try {
      flags[name] = ValueOfKey(kind, name, node);
    } catch (const BadInput& error) {
      throw BadInput(
          fmt::format("{}: line {}: \"{}\" {}", path, key.source().begin.line, name, error.what()));
    }
  };
  // These two tell best that the file is for the other command.
  for (const char* name : {"driver", "command"}) {
    if (const auto found = table.find(name); found != table.end())
      read(name, found->first, found->second);
  }
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    const auto is_inside = [&](const fuzz::Option& option) {
      return option.name.starts_with(name + '.');
    };
    if (!node.is_table() || std::ranges::none_of(kind.options, is_inside)) {
      read(name, key, node);
      continue;
    }
    for (const auto& [inner, value] : *node.as_table())
      read(fmt::format("{}.{}", name, inner.str()), inner, value);
  }
  return flags;
}

}  // namespace

fuzz::Flags FlagsWithScenario(const Invocation& invocation, const fuzz::TargetKind& kind) {
  namespace fs = std::filesystem;
  fuzz::Flags flags = invocation.flags;
  flags[fuzz::kStartedInSetting] = flags[fuzz::kScenarioDirSetting] = fs::current_path();
  flags[kStartedAs] = fuzz::ShellWords(invocation.words);
  const std::vector<std::string>& files = invocation.operands;
  if (!files.empty()) {
    fuzz::Flags scenario = ReadScenarioFile(kind, files[0]);
    const fs::path dir = fs::weakly_canonical(fs::absolute(files[0]).parent_path());
    if (scenario.contains("from")) scenario["from"] = dir / scenario["from"];
    FillFlags(CampaignOptionsFor(kind), scenario, flags);
    flags[fuzz::kScenarioDirSetting] = dir;
  }
  if (fuzz::IsGiven(flags, "from")) flags["from"] = fs::absolute(flags["from"]);
  return flags;
}

}  // namespace unplug::cli
