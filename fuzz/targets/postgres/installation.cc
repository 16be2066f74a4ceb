#include "fuzz/targets/postgres/installation.h"

#include <fmt/core.h>

#include <filesystem>
#include <regex>

#include "fuzz/core/case_file.h"
#include "fuzz/targets/program/stage.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr Seconds kTimeToAnswer{60};

void ClearPostgresVariables() {
  std::vector<std::string> names;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (text.starts_with("PG")) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

std::string DefaultFolder(const std::string& scratch, const Monitor& monitor) {
  const std::optional<std::string> program = faults::FindOnPath("pg_config");
  if (!program)
    throw std::runtime_error(
        "pg_config is not on the PATH; install PostgreSQL, or name its folder with --pg-bin");
  const std::string output =
      RunInPlace({{*program, {"pg_config", "--bindir"}}, kTimeToAnswer}, scratch, {"/"}, monitor)
          .output;
  std::string folder = output.substr(0, output.find('\n'));
  if (!std::filesystem::exists(folder + "/postgres"))
    throw std::runtime_error(
        fmt::format("pg_config names \"{}\", which has no server; install that, or name its folder "
                    "with --pg-bin",
                    folder));
  return folder;
}

}  // namespace

Installation::Installation(std::string folder, const std::string& scratch, const Monitor& monitor) {
  ClearPostgresVariables();
  bin = std::filesystem::absolute(folder.empty() ? DefaultFolder(scratch, monitor)
                                                 : std::move(folder));
  for (const char* name : {"postgres", "initdb", "pg_resetwal"}) {
    if (access(Program(name, {}).program.c_str(), X_OK) != 0)
      throw BadCase(fmt::format(
          "--pg-bin takes the folder of PostgreSQL's programs, and \"{}\" has no {}", bin, name));
  }
  // Not postgres, who could reach the machine's own clusters.
  if (geteuid() == 0)
    user = faults::FindUser("nobody").value_or(faults::User{"nobody", "/", 65534, 65534});

  const Outcome outcome = RunInPlace({Program("postgres", {"--version"}), kTimeToAnswer}, scratch,
                                     {"/", user}, monitor);
  static const std::regex kVersion(R"(\(PostgreSQL\) ((\d{1,4})\S*))");
  std::smatch match;
  if (!std::regex_search(outcome.output, match, kVersion)) {
    throw std::runtime_error(fmt::format(
        "{}/postgres --version {}{}", bin, Describe(outcome, kTimeToAnswer),
        user ? "; it runs as the user nobody, who must be able to reach that folder" : ""));
  }
  version = match[1];
  major = std::stoi(match[2]);
  if (major < kOldestVersion)
    throw BadCase(fmt::format("\"{}\" has PostgreSQL {}, and unplug needs {} or later", bin,
                              version, kOldestVersion));
  // It reads its settings before it misses the data directory.
  const Job probe{
      Program("postgres", {"-D", scratch + "/none", "-c", "recovery_init_sync_method=syncfs"}),
      kTimeToAnswer};
  has_syncfs =
      RunInPlace(probe, scratch, {"/", user}, monitor).errors.find("recovery_init_sync_method") ==
      std::string::npos;
}

faults::Command Installation::Program(const std::string& name,
                                      std::vector<std::string> arguments) const {
  const std::string path = std::filesystem::path(bin) / name;
  // It finds its other files from this.
  arguments.insert(arguments.begin(), path);
  return {path, std::move(arguments), {{"LC_ALL", "C"}}};
}

void MakeOwnFolder(const std::string& path, const Installation& installation) {
  faults::ResetDirectory(path);
  if (const std::optional<faults::User>& user = installation.user)
    faults::Checked(chown(path.c_str(), user->id, user->group), "give away", path);
}

}  // namespace unplug::fuzz::postgres
