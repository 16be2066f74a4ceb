// unplug init.
#include <fmt/core.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/templates.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"

namespace unplug::cli {
namespace {

struct Language {
  std::string_view name;
  const char* file;
  const std::string_view& driver;
  std::string_view commands;  // of its scenario
};

constexpr std::array<Language, 3> kLanguages = {
    {{"python", "driver.py", kPythonDriver,
      "driver = 'python3 \"$UNPLUG_SCENARIO_DIR/driver.py\"'\n"},
     {"node", "driver.mjs", kNodeDriver, "driver = 'node \"$UNPLUG_SCENARIO_DIR/driver.mjs\"'\n"},
     {"cpp", "driver.cc", kCppDriver,
      "# It needs nlohmann/json.hpp, which Debian has in nlohmann-json3-dev.\n"
      "setup = 'cd \"$UNPLUG_SCENARIO_DIR\" && if ! [ driver -nt driver.cc ]; then c++ -std=c++17 "
      "-g -o driver driver.cc; fi'\n"
      "driver = '\"$UNPLUG_SCENARIO_DIR/driver\"'\n"}}};

}  // namespace

Exit InitCommand(const Invocation& invocation) {
  namespace fs = std::filesystem;
  const Language& language =
      kLanguages.at(fuzz::Choose("init", invocation.operands.at(0), kLanguages, &Language::name));
  const fs::path dir = invocation.operands.at(1);
  const fs::path driver = dir / language.file;
  const fs::path scenario = dir / "scenario.toml";
  fuzz::PrepareDirectory(dir);
  for (const fs::path& path : {driver, scenario}) {
    if (fs::exists(fs::symlink_status(path)))
      throw BadInput(
          fmt::format("\"{}\" is there already; choose another directory", path.native()));
  }
  fuzz::WriteFileAtomically(driver, language.driver);
  fuzz::WriteFileAtomically(scenario, fmt::format("{}{}", language.commands, kWorkloadOfScenario));
  fmt::print("Wrote {} and {}.\nIts toy store lacks one sync. To find that:\n  {} fuzz {}\n",
             driver.native(), scenario.native(), invocation.program(), fuzz::ShellQuote(scenario));
  return Exit::kClean;
}

}  // namespace unplug::cli
