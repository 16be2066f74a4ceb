#include "fuzz/cli/program_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <regex>
#include <sstream>

#include "faults/process/kernel_disk.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/flag_text.h"
#include "fuzz/core/user_words.h"

namespace unplug::cli {
namespace {

// The matcher's stack grows with the line.
constexpr size_t kBytesMatched = 1024;

std::function<bool(const std::string&)> ParsePromise(const std::string& pattern) try {
  if (pattern.empty() || pattern == "none")
    return [all = pattern.empty()](const std::string&) { return all; };
  // Without backtracking, no pattern takes exponential time.
  return [regex = std::regex(pattern, std::regex::ECMAScript | std::regex_constants::__polynomial)](
             const std::string& line) {
    return std::regex_search(line.substr(0, kBytesMatched), regex);
  };
} catch (const std::regex_error& error) {
  throw BadInput(
      fmt::format("--promise takes a regular expression or none, and \"{}\" is malformed: {}",
                  pattern, error.what()));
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

void RefuseConflicts(const ProgramFlags& flags) {
  if (flags.command.empty() || flags.command[0].empty())
    throw BadInput("there is no command to test: put it after --, or give a scenario file");
  if (!flags.check.empty() && !flags.observe.empty())
    throw BadInput("give either --check or --observe, and not both");
  if (!flags.check.empty() && (flags.allow_loss || flags.allow_partial))
    throw BadInput(
        "--allow-loss and --allow-partial mean nothing to --check, which decides by itself what "
        "passes");
  if (flags.server.empty() && !(flags.ready + flags.stop).empty())
    throw BadInput("ready and stop need a server");
}

fuzz::Scenario ScenarioOf(const ProgramFlags& flags) {
  fuzz::Scenario scenario{.from = flags.from,
                          .not_from = flags.out,
                          .setup = flags.setup,
                          .command = flags.command,
                          .server = flags.server,
                          .ready = flags.ready,
                          .is_promise = ParsePromise(flags.promise),
                          .picks_promises = !flags.promise.empty() && flags.promise != "none",
                          .check = flags.check,
                          .observe = flags.observe,
                          .ignore = fuzz::IgnoreList(flags.ignore),
                          .allow_loss = flags.allow_loss,
                          .allow_partial = flags.allow_partial,
                          .started_in = flags.started_in,
                          .folder = flags.scenario_folder};
  if (!flags.user.empty()) scenario.user = ParseUser(flags.user);
  if (!flags.stop.empty()) scenario.stop_signal = ParseSignal(flags.stop);
  if (!flags.timeout.empty()) scenario.timeout = fuzz::ParseDuration(flags.timeout, "--timeout");
  if (flags.output == "pipe") {
    scenario.output = faults::Outlet::Kind::kPipe;
  } else if (!flags.output.empty() && flags.output != "tty") {
    throw BadInput(fmt::format("--stdout takes tty or pipe, and not \"{}\"", flags.output));
  }
  const fuzz::FaultLimits limits =
      RunFlags{.faults = flags.faults, .profile = flags.profile}.Limits();
  scenario.profile = limits.profile;
  if (!flags.faults.empty()) scenario.faults = limits.faults;

  return scenario;
}

void Fill(std::string& value, const std::string& other) { value = value.empty() ? other : value; }
void Fill(bool& value, bool other) { value = value || other; }
void Fill(std::vector<std::string>& values, const std::vector<std::string>& others) {
  values.insert(values.begin(), others.begin(), others.end());
}

// No word of a list can hold a zero byte.
constexpr FlagText kText{'\0', true};

template <typename Visit, typename Flags>
void ForEachSetting(const Visit& visit, Flags& flags) {
  ForEachStoredFlag(visit, flags);
  visit("started-in", flags.started_in);
  visit("scenario-folder", flags.scenario_folder);
}

}  // namespace

void ProgramFlags::FillFrom(const ProgramFlags& other) {
  ProgramFlags rest = other;
  // Each of these takes the place of the other's, where lists add up.
  if (!command.empty()) rest.command.clear();
  if (!(check + observe).empty()) rest.check = rest.observe = "";
  ForEachProgramFlag([](const char*, auto& value, const auto& fallback) { Fill(value, fallback); },
                     *this, rest);
}

fuzz::Investigation ProgramFlags::Plan() const {
  RefuseConflicts(*this);
  const fuzz::CampaignOptions options =
      SearchFlags{.time = time, .seed = seed, .jobs = jobs}.Options("60s");
  fuzz::Investigation plan{ScenarioOf(*this),
                           {options.seed,
                            options.jobs,
                            time.empty() ? std::nullopt : std::optional(options.time),
                            std::nullopt,
                            keep_going,
                            {accept.begin(), accept.end()}},
                           suggest,
                           confirm,
                           ParseBranching(branch)};
  if (!max_states.empty())
    plan.budget.states = fuzz::ParseCount(max_states, "--max-states", INT64_MAX);
  if (!confirm.empty()) fuzz::Choose("--confirm", confirm, faults::kKernelFilesystems);
  return plan;
}

void ProgramFlags::Store(fuzz::Settings& settings) const {
  ForEachSetting(
      [&](const char* name, const auto& value) {
        if (!kText.Of(value).empty()) settings[name] = kText.Of(value);
      },
      *this);
}

ProgramFlags ProgramFlags::Load(const fuzz::Settings& settings) {
  ProgramFlags flags;
  ForEachSetting(
      [&](const char* name, auto& value) {
        if (settings.contains(name)) kText.Read(settings.at(name), value);
      },
      flags);
  return flags;
}

std::string ShellWords(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + fuzz::ShellQuote(word);
  return line;
}

}  // namespace unplug::cli
