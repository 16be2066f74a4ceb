#include "fuzz/targets/process/program/scenario.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/snapshot_cache.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <filesystem>
#include <set>

namespace unplug::fuzz {
namespace {

constexpr uint64_t kMostLives = 16;

// Returns the test of a flag's pattern. A line on which matching takes too long ends the run, since
// it can be taken neither for a match nor for none.
std::function<bool(const std::string&)> ParsePattern(const std::string& flag,
                                                     const std::string& pattern) {
  constexpr uint32_t kMatchLimit = 1'000'000;
  constexpr size_t kBytesMatched = 1024;
  const auto bytes = [](const std::string& text) {
    return reinterpret_cast<PCRE2_SPTR>(text.data());
  };
  int error = 0;
  size_t offset = 0;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(bytes(pattern), pattern.size(), PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY, &error,
                    &offset, nullptr),
      pcre2_code_free);
  if (!code) {
    std::array<PCRE2_UCHAR, 256> words{};
    pcre2_get_error_message(error, words.data(), words.size());
    throw BadInput(fmt::format("{} takes a regular expression{}, and \"{}\" is malformed: {}", flag,
                               flag == "--promise" ? " or none" : "", pattern,
                               reinterpret_cast<const char*>(words.data())));
  }
  const std::shared_ptr<pcre2_match_context> limits(pcre2_match_context_create(nullptr),
                                                    pcre2_match_context_free);
  pcre2_set_match_limit(limits.get(), kMatchLimit);
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                pcre2_match_data_free);
  return [=](const std::string& line) {
    const int result = pcre2_match(code.get(), bytes(line), std::min(line.size(), kBytesMatched), 0,
                                   0, match.get(), limits.get());
    if (result < PCRE2_ERROR_NOMATCH)
      throw std::runtime_error(flag + " takes too long to match a line; give it a simpler pattern");
    return result >= 0;
  };
}

std::function<bool(const std::string&)> ParsePromise(const std::string& pattern) {
  if (!pattern.empty() && pattern != "none") return ParsePattern("--promise", pattern);
  return [all = pattern.empty()](const std::string&) { return all; };
}

int ParseSignal(const std::string& word) {
  const std::string name = word.substr(word.starts_with("SIG") ? 3 : 0);
  for (int signal = 1; signal < SIGSYS; ++signal) {
    if (name == sigabbrev_np(signal) || name == std::to_string(signal)) return signal;
  }
  throw BadInput(
      fmt::format("stop takes a signal, such as TERM, INT or KILL, and not \"{}\"", word));
}

faults::User ParseUser(const std::string& name) {
  const std::optional<faults::User> user = faults::FindUser(name);
  if (!user) throw BadInput(fmt::format("--user names \"{}\", and there is no such user", name));
  if (geteuid() != 0 && user->id != geteuid())
    throw BadInput("only root can run a command as another --user");
  return *user;
}

std::vector<std::string> ParseDisks(std::vector<std::string> names) {
  constexpr size_t kMostDisks = 16;
  std::set<std::string> variables = {VariableOfDisk(faults::kMainDisk)};
  for (const std::string& name : names) {
    if (!IsPlainName(name))
      throw BadInput(
          fmt::format("--disk takes a name of up to {} letters, digits and underscores that starts "
                      "with no digit, and not \"{}\"; unplug makes the disk itself",
                      kLongestPlainName, name));
    if (!variables.insert(VariableOfDisk(name)).second)
      throw BadInput(
          fmt::format("--disk needs a name of its own, and \"{}\" is taken; capitals make no "
                      "difference, and the first disk is {}",
                      name, faults::kMainDisk));
  }
  if (names.size() > kMostDisks)
    throw BadInput(fmt::format("--disk can be given at most {} times", kMostDisks));
  return names;
}

}  // namespace

bool IsPlainName(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.size() <= kLongestPlainName &&
         std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_plain);
}

std::string InCapitals(std::string name) {
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name;
}

std::string VariableOfDisk(const std::string& name) { return "UNPLUG_DISK_" + InCapitals(name); }

OptionList ScenarioOptions() {
  using enum Option::Type;
  constexpr int kDecides = Option::kDecidesRuns;
  constexpr int kOfFile = kDecides | Option::kNoFlag;
  return {
      {"command", kWords, "", "", kOfFile},
      {"from", kText, "DIR", "Fill the disk under test with a copy of this directory"},
      {"setup", kShell, "CMD", "Then run this there; what it writes counts as durable", kDecides},
      {"server", kShell, "", "", kOfFile},
      {"ready", kShell, "", "", kOfFile, "server"},
      {"stop", kText, "", "", kOfFile, "server"},
      {"setup-client", kShell, "", "", kOfFile | Option::kMayBeSwitch, "server"},
      {"serve-for-judge", kSwitch, "", "", kOfFile, "server"},
      {"disk", kList, "NAME", "A further disk under test, at $UNPLUG_DISK_NAME; may be repeated",
       kDecides},
      {"recover", kShell, "CMD",
       "The program's recovery: runs on each state before the judge, and is crashed in its turn",
       kDecides},
      {"restart", kShell, "CMD", "The work of each later life, which starts on a crash state",
       kDecides},
      {"lives", kText, "N", "The most lives in a row (default: 2 with --restart)", kDecides},
      {"schedules", kText, "N",
       "The most further recordings with stalls, of a program whose tasks run side by side "
       "(default: as time allows)",
       kDecides},
      {"user", kText, "NAME", "Run all commands as this user (needs root)", kDecides},
      {"promise", kText, "REGEX|none",
       "The lines of standard output that are promises (default: all)", kDecides},
      {"after", kText, "REGEX", "Crash only from the first promise that matches on", kDecides},
      {"stdout", kText, "tty|pipe", "What standard output is (default: tty)", kDecides},
      {"check", kShell, "CMD", "Judge: exits 0 if the promises in the file $UNPLUG_ACKS hold",
       kDecides, "", "observe"},
      {"observe", kShell, "CMD",
       "Judge: prints the data, which must be as at the last promise or the next", kDecides, "",
       "check"},
      {"ignore", kList, "GLOB",
       "Files that no crash harms and that do not count; may be absolute, and repeated", kDecides},
      {"allow-loss", kSwitch, "", "Accept a state of an earlier moment", kDecides},
      {"allow-partial", kSwitch, "", "Accept a state between two promises", kDecides},
      {"must-detect", kSwitch, "",
       "On a lying disk, a failing judge is a finding; it should pass if the program reports the "
       "damage",
       kDecides},
      {"cold", kSwitch, "",
       "Run the judge from its start on every state: no warm starts, and no skipping"},
      {"timeout", kText, "DURATION", "When a judge or the command is taken to hang (default: 30s)"},
      BranchOption()};
}

Settings ScenarioSettings(const Flags& flags, const std::string& target,
                          const OptionList& options) {
  Settings settings = {{kTargetSetting, target}};
  std::vector<std::string> names = {kStartedInSetting, kScenarioDirSetting, "out"};
  for (const Option& option : options) names.push_back(option.name);
  for (const std::string& name : names) {
    if (IsGiven(flags, name)) settings[name] = flags.at(name);
  }
  return settings;
}

std::string AdoptScenario(Settings& settings,
                          const std::function<bool(const std::string&)>& is_run) {
  for (const char* name : {kStartedInSetting, kScenarioDirSetting}) {
    if (std::error_code error; !std::filesystem::is_directory(settings[name], error))
      settings[name] = std::filesystem::current_path();
  }
  std::string lines = ", with the commands that the case holds:";
  for (const std::string name : {"from", "setup", "server", "ready", "setup-client", "command",
                                 "driver", "recover", "restart", "check", "observe"}) {
    if (IsGiven(settings, name))
      lines +=
          fmt::format("\n  {}{}: {}", name, is_run(name) ? "" : " (not run)",
                      name == "command" ? ShellWords(ItemsOf(settings, name)) : settings[name]);
  }
  return lines;
}

Scenario ScenarioOf(const Settings& settings) {
  const auto text = [&](const char* name) { return SettingOf(settings, name); };
  Scenario scenario{.from = text("from"),
                    .not_from = text("out"),
                    .setup = text("setup"),
                    .setup_client = text("setup-client"),
                    .disks = ParseDisks(ItemsOf(settings, "disk")),
                    .command = ItemsOf(settings, "command"),
                    .server = text("server"),
                    .ready = text("ready"),
                    .is_promise = ParsePromise(text("promise")),
                    .picks_promises = !text("promise").empty() && text("promise") != "none",
                    .after = text("after"),
                    .is_after = ParsePattern("--after", text("after")),
                    .recover = text("recover"),
                    .serves_for_judge = IsGiven(settings, "serve-for-judge"),
                    .restart = text("restart"),
                    .lives = IsGiven(settings, "restart") ? 2U : 1U,
                    .check = text("check"),
                    .observe = text("observe"),
                    .ignore = IgnoreList(ItemsOf(settings, "ignore"), IsGiven(settings, "disk")),
                    .allow_loss = IsGiven(settings, "allow-loss"),
                    .allow_partial = IsGiven(settings, "allow-partial"),
                    .must_detect = IsGiven(settings, "must-detect"),
                    .is_cold = IsGiven(settings, "cold"),
                    .started_in = text(kStartedInSetting),
                    .dir = text(kScenarioDirSetting)};
  if (scenario.command.empty() || scenario.command[0].empty())
    throw BadInput("there is no command to test: put it after --, or give a scenario file");
  if (!scenario.check.empty() && (scenario.allow_loss || scenario.allow_partial))
    throw BadInput(
        "--allow-loss and --allow-partial mean nothing to --check, which decides by itself what "
        "passes");
  if (scenario.setup_client == kSwitchedOn)
    scenario.setup_client = scenario.setup.empty() ? ":" : std::exchange(scenario.setup, "");
  if (IsGiven(settings, "lives")) scenario.lives = ParseCount(text("lives"), "--lives", kMostLives);
  if (IsGiven(settings, "schedules"))
    scenario.schedules =
        text("schedules") == "0" ? 0 : ParseCount(text("schedules"), "--schedules", UINT32_MAX);
  if (IsGiven(settings, "user")) scenario.user = ParseUser(text("user"));
  if (IsGiven(settings, "stop")) scenario.stop_signal = ParseSignal(text("stop"));
  if (IsGiven(settings, "timeout")) scenario.timeout = ParseDuration(text("timeout"), "--timeout");
  if (IsGiven(settings, "stdout") &&
      Choose("--stdout", text("stdout"), std::array{"tty", "pipe"}) == 1)
    scenario.output = faults::OutputCapture::Kind::kPipe;
  return scenario;
}

void RequireWhole(const Scenario& scenario, faults::FaultSet faults) {
  const auto require = [](bool holds, const char* words) {
    if (!holds) throw BadInput(words);
  };
  std::error_code error;
  if (!scenario.from.empty() && !std::filesystem::is_directory(scenario.from, error))
    throw BadInput(fmt::format("--from takes a directory, and \"{}\" is none", scenario.from));
  require(scenario.lives == 1 || !scenario.restart.empty(),
          "--lives needs --restart, which is the work of each later life");
  require(scenario.schedules.value_or(0) == 0 || !scenario.check.empty(),
          "--schedules needs --check, since only that judge is told the promises themselves");
  require(!scenario.serves_for_judge || scenario.has_judge_command(),
          "serve-for-judge needs --check or --observe, as the server's client");
  require(!scenario.must_detect || scenario.has_judge_command(),
          "--must-detect needs --check or --observe, since the judge of files runs nothing that "
          "could report damage");
  require(!scenario.must_detect || (faults & faults::kHonestFaults) != faults,
          "--must-detect needs a disk that lies; add rot, chop, garbage or drop-fsync to --faults");
}

}  // namespace unplug::fuzz
