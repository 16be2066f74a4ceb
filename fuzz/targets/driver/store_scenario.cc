#include "fuzz/targets/driver/store_scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/search/result.h"

namespace unplug::fuzz::driver {
namespace {

constexpr uint32_t kMostClients = 64;
constexpr uint32_t kMostKeysPerWrite = 1'000'000;
constexpr uint32_t kMostValueBytes = 4 << 20;

std::string VariableOfKnob(const std::string& name) { return "UNPLUG_KNOB_" + InCapitals(name); }

// Each item is NAME=VALUE.
std::map<std::string, std::vector<std::string>> ParseKnobs(const std::vector<std::string>& items) {
  std::map<std::string, std::vector<std::string>> knobs;
  std::set<std::string> variables;
  for (const std::string& item : items) {
    const std::string name = item.substr(0, item.find('='));
    if (!IsPlainName(name) || name == item)
      throw BadInput(fmt::format(
          "a knob's name has up to {} letters, digits and underscores, and starts with no digit; "
          "\"{}\" is none",
          kLongestPlainName, OneLine(name)));
    if (!knobs.contains(name) && !variables.insert(VariableOfKnob(name)).second)
      throw BadInput(fmt::format("two knobs would be ${}", VariableOfKnob(name)));
    knobs[name].push_back(item.substr(name.size() + 1));
  }
  return knobs;
}

Scenario ProgramsOf(Settings settings) {
  if (!IsGiven(settings, kDriverSetting))
    throw BadInput(
        "the scenario has no driver; `unplug init` writes one to start from, and a scenario with "
        "a command is for `unplug run`");
  settings["command"] =
      ValueOfItems(Option::Type::kWords, {"sh", "-c", settings.at(kDriverSetting)});
  // The driver is the judge, and the server's client.
  settings["check"] = settings.at(kDriverSetting);
  if (IsGiven(settings, "server")) settings["serve-for-judge"] = kSwitchedOn;
  return ScenarioOf(settings);
}

}  // namespace

StoreScenario::StoreScenario(const Settings& settings)
    : programs(ProgramsOf(settings)),
      actions(ItemsOf(settings, "workload.actions")),
      is_durable(SettingOf(settings, "workload.durable") != kSwitchedOff),
      are_reads_durable(IsGiven(settings, "workload.reads-are-durable")),
      knobs(ParseKnobs(ItemsOf(settings, "knobs"))) {
  const auto read = [&](const std::string& key, uint32_t most, uint32_t& count) {
    if (IsGiven(settings, "workload." + key))
      count = static_cast<uint32_t>(ParseCount(settings.at("workload." + key), key, most));
  };
  read("clients", kMostClients, clients);
  read("keys-per-write", kMostKeysPerWrite, keys_per_write);
  read("value-bytes", kMostValueBytes, value_bytes);
  for (const std::string& action : actions) {
    if (action.empty() || action.size() > 100 || OneLine(action) != action)
      throw BadInput(
          fmt::format("an action's name is one short line, and not \"{}\"", OneLine(action, 100)));
  }
}

std::map<std::string, std::string> StoreScenario::VariablesOf(const Knobs& drawn) const {
  std::map<std::string, std::string> variables;
  for (const auto& [name, values] : knobs)
    variables[VariableOfKnob(name)] = values.at(CountOf(drawn, name) % values.size());
  return variables;
}

OptionList StoreOptions() {
  using enum Option::Type;
  constexpr int kOfFile = Option::kDecidesRuns | Option::kNoFlag;
  OptionList options = {{kDriverSetting, kShell, "", "", kOfFile},
                        {"workload.clients", kText, "", "", kOfFile},
                        {"workload.keys-per-write", kText, "", "", kOfFile},
                        {"workload.value-bytes", kText, "", "", kOfFile},
                        {"workload.actions", kList, "", "", kOfFile},
                        {"workload.durable", kSwitch, "", "", kOfFile | Option::kIsOnByDefault},
                        {"workload.reads-are-durable", kSwitch, "", "", kOfFile},
                        {"knobs", kLists, "", "", kOfFile}};
  const OptionList of_programs = ScenarioOptions();
  for (const std::string_view name : SplitList(
           "from setup server ready stop setup-client disk recover user ignore must-detect cold "
           "timeout"))
    options.push_back(of_programs.at(Choose("an option", name, of_programs, &Option::name)));
  return options;
}

}  // namespace unplug::fuzz::driver
