#include "fuzz/targets/process/program/scenario.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/snapshot_cache.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace unplug::fuzz {
namespace {

// Returns the test for --promise. A line on which matching takes too long ends the run, since it
// can be taken neither for a promise nor for none.
std::function<bool(const std::string&)> ParsePromise(const std::string& pattern) {
  constexpr uint32_t kMatchLimit = 1'000'000;
  constexpr size_t kBytesMatched = 1024;
  if (pattern.empty() || pattern == "none")
    return [all = pattern.empty()](const std::string&) { return all; };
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
    throw BadInput(
        fmt::format("--promise takes a regular expression or none, and \"{}\" is malformed: {}",
                    pattern, reinterpret_cast<const char*>(words.data())));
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
      throw std::runtime_error(
          "--promise takes too long to match a line; give it a simpler pattern");
    return result >= 0;
  };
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

}  // namespace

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
      {"user", kText, "NAME", "Run all commands as this user (needs root)", kDecides},
      {"promise", kText, "REGEX|none",
       "The lines of standard output that are promises (default: all)", kDecides},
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
      {"timeout", kText, "DURATION", "When a judge or the command is taken to hang (default: 30s)"},
      BranchOption()};
}

Scenario ScenarioOf(const Settings& settings) {
  const auto text = [&](const char* name) { return SettingOf(settings, name); };
  Scenario scenario{.from = text("from"),
                    .not_from = text("out"),
                    .setup = text("setup"),
                    .command = ItemsOf(settings, "command"),
                    .server = text("server"),
                    .ready = text("ready"),
                    .is_promise = ParsePromise(text("promise")),
                    .picks_promises = !text("promise").empty() && text("promise") != "none",
                    .check = text("check"),
                    .observe = text("observe"),
                    .ignore = IgnoreList(ItemsOf(settings, "ignore")),
                    .allow_loss = IsGiven(settings, "allow-loss"),
                    .allow_partial = IsGiven(settings, "allow-partial"),
                    .started_in = text(kStartedInSetting),
                    .dir = text(kScenarioDirSetting)};
  if (scenario.command.empty() || scenario.command[0].empty())
    throw BadInput("there is no command to test: put it after --, or give a scenario file");
  if (!scenario.check.empty() && (scenario.allow_loss || scenario.allow_partial))
    throw BadInput(
        "--allow-loss and --allow-partial mean nothing to --check, which decides by itself what "
        "passes");
  if (IsGiven(settings, "user")) scenario.user = ParseUser(text("user"));
  if (IsGiven(settings, "stop")) scenario.stop_signal = ParseSignal(text("stop"));
  if (IsGiven(settings, "timeout")) scenario.timeout = ParseDuration(text("timeout"), "--timeout");
  if (IsGiven(settings, "stdout") &&
      Choose("--stdout", text("stdout"), std::array{"tty", "pipe"}) == 1)
    scenario.output = faults::OutputCapture::Kind::kPipe;
  return scenario;
}

}  // namespace unplug::fuzz
