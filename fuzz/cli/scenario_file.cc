#include "fuzz/cli/scenario_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/cli/exit.h"
#include "fuzz/core/stored_files.h"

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

void Read(const toml::node& node, std::string_view key, std::vector<std::string>& values) {
  if (const toml::array* items = node.as_array()) {
    for (const toml::node& item : *items) values.push_back(TextOf(item));
  } else if (key == "command") {
    values = {"sh", "-c", TextOf(node)};
  } else {
    values = {TextOf(node)};
  }
}

void Read(const toml::node& node, std::string_view key, std::string& value) {
  std::vector<std::string> words;
  if (node.is_array()) Read(node, key, words);
  if (!node.is_array()) {
    value = TextOf(node);
  } else if (key == "faults") {
    value = fmt::format("{}", fmt::join(words, ","));
  } else if (key == "setup" || key == "server" || key == "ready" || key == "check" ||
             key == "observe") {
    value = ShellWords(words);
  } else {
    throw BadInput("takes one value, and no list");
  }
  // As on the command line, a value that went missing must not turn into a default.
  if (value.find_first_not_of(" \t\r\n") == std::string::npos) throw BadInput("is empty");
}

void Read(const toml::node& node, std::string_view /*key*/, bool& value) {
  if (!node.is_boolean()) throw BadInput("takes true or false");
  value = node.as_boolean()->get();
}

// So that a bad value is reported with its line.
void CheckAlone(ProgramFlags alone) {
  if (alone.command.empty()) alone.command = {"true"};
  alone.server = "true";
  try {
    alone.Plan();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("is wrong: {}", error.what()));
  }
}

void ReadKey(std::string_view key, const toml::node& node, ProgramFlags& flags) {
  std::vector<std::string_view> keys;
  ProgramFlags alone;
  ForEachProgramFlag(
      [&](const char* name, auto& value, auto& copy) {
        if (keys.emplace_back(name) != key) return;
        Read(node, key, value);
        copy = value;
      },
      flags, alone);
  if (std::ranges::count(keys, key) == 0)
    throw BadInput(fmt::format("is no known key; these are: {}", fmt::join(keys, ", ")));
  CheckAlone(std::move(alone));
}

}  // namespace

ProgramFlags ReadScenarioFile(const std::string& path) {
  const std::string text = fuzz::ReadWholeFile(path, kMaxScenarioBytes);
  if (fuzz::IsUtf16(text))
    throw BadInput(fmt::format("{}: it is in UTF-16; save it as UTF-8", path));
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw BadInput(fmt::format("{}: line {}: this is not TOML: {}", path, error.source().begin.line,
                               error.description()));
  }
  ProgramFlags flags;
  for (const auto& [key, node] : table) {
    try {
      ReadKey(key.str(), node, flags);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}: line {}: \"{}\" {}", path, key.source().begin.line, key.str(),
                                 error.what()));
    }
  }
  const std::filesystem::path folder =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  flags.scenario_folder = folder;
  if (!flags.from.empty()) flags.from = folder / flags.from;
  return flags;
}

}  // namespace unplug::cli
