// unplug run, and its scenario files.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <filesystem>

#include "cli/output_directory.h"
#include "cli/stored_campaign.h"
#include "cli/stored_flags.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/program/program_target.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::cli {
namespace {

constexpr size_t kMaxScenarioBytes = size_t{1} << 20;

std::string TextOf(const toml::node& node) {
  if (const toml::value<int64_t>* number = node.as_integer()) return std::to_string(number->get());
  if (const toml::value<double>* number = node.as_floating_point())
    return fmt::format("{}", number->get());
  if (!node.is_string()) throw BadInput("takes text in quotes");
  const std::string& text = node.as_string()->get();
  if (text.find('\0') != std::string::npos) throw BadInput("holds a zero byte");
  return text;
}

// Returns the flag's value for what a scenario file gives the option.
std::string ValueOfNode(const fuzz::Option& option, const toml::node& node) {
  using enum fuzz::Option::Type;
  if (option.type == kSwitch && !node.is_boolean()) throw BadInput("takes true or false");
  if (option.type == kSwitch || (option.Has(fuzz::Option::kMayBeSwitch) && node.is_boolean()))
    return node.as_boolean()->get() ? fuzz::kSwitchedOn : "";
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
  if (option == options.end()) {
    std::vector<std::string> keys(options.size());
    std::ranges::transform(options, keys.begin(), &fuzz::Option::name);
    throw BadInput(fmt::format("is no known key; these are: {}", fmt::join(keys, ", ")));
  }
  std::string value = ValueOfNode(*option, node);
  // It is tried alone, so that a bad value is reported with its line.
  fuzz::Flags alone = {{key, value}};
  alone.try_emplace("command", "true");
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
  for (const auto& [key, node] : table) {
    const std::string name(key.str());
    try {
      flags[name] = ValueOfKey(kind, name, node);
    } catch (const BadInput& error) {
      throw BadInput(
          fmt::format("{}: line {}: \"{}\" {}", path, key.source().begin.line, name, error.what()));
    }
  }
  return flags;
}

}  // namespace

Exit RunCommand(const Invocation& invocation) {
  namespace fs = std::filesystem;
  const fuzz::TargetKind& kind = *invocation.FindTarget(fuzz::kProgramTarget);
  fuzz::Flags flags = invocation.flags;
  flags[fuzz::kStartedInSetting] = flags[fuzz::kScenarioDirSetting] = fs::current_path();
  flags[kStartedAs] = fuzz::ShellWords(invocation.words);
  const std::vector<std::string>& files = invocation.operands;
  if (files.size() > 1 || (!files.empty() && !files[0].ends_with(".toml") && !fs::exists(files[0])))
    throw BadInput(
        fmt::format("give one scenario file, or put -- before the command: unplug run -- {}",
                    fuzz::ShellWords(files)));
  if (!files.empty()) {
    fuzz::Flags scenario = ReadScenarioFile(kind, files[0]);
    const fs::path dir = fs::weakly_canonical(fs::absolute(files[0]).parent_path());
    if (scenario.contains("from")) scenario["from"] = dir / scenario["from"];
    FillFlags(CampaignOptionsFor(kind), scenario, flags);
    flags[fuzz::kScenarioDirSetting] = dir;
  }
  if (fuzz::IsGiven(flags, "from")) flags["from"] = fs::absolute(flags["from"]);
  // A command that comes from the stored flags runs where it did then.
  if (fuzz::IsGiven(flags, "resume") && !fuzz::IsGiven(flags, "command")) {
    const std::optional<fuzz::CampaignState> state = LoadState(OutOf(flags));
    for (const char* name : {fuzz::kStartedInSetting, fuzz::kScenarioDirSetting}) {
      if (state && state->flags.contains(name)) flags[name] = state->flags.at(name);
    }
  }
  return RunStoredCampaign(invocation, std::move(flags), &kind);
}

}  // namespace unplug::cli
