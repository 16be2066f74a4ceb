#include "fuzz/targets/postgres/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/case_file.h"
#include "fuzz/targets/postgres/generator.h"
#include "fuzz/targets/postgres/knobs.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr std::string_view kChecksumsSetting = "data_checksums";

// These lead to other files, open the server to others, make the clients' own SQL fail, or change
// how unplug reads it.
constexpr std::array kOwnSettings = {
    "listen_addresses=", "restart_after_crash=off", "shared_memory_type=mmap",
    // The other kinds leave files behind when the server is killed.
    "dynamic_shared_memory_type=sysv", "logging_collector=off", "log_destination=stderr",
    "log_min_messages=warning", "log_min_error_statement=panic", "log_error_verbosity=default",
    "lc_messages=C"};
constexpr std::array kOwnNames = {"port",
                                  "log_line_prefix",
                                  "client_encoding",
                                  "search_path",
                                  "default_transaction_read_only",
                                  "statement_timeout",
                                  "transaction_timeout",
                                  "idle_session_timeout",
                                  "idle_in_transaction_session_timeout",
                                  "data_directory",
                                  "config_file",
                                  "hba_file",
                                  "ident_file",
                                  "external_pid_file",
                                  "unix_socket_directories"};

// As PostgreSQL compares them.
std::string NameOf(std::string_view setting) {
  std::string name(setting.substr(0, setting.find('=')));
  for (char& c : name)
    c = c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
  return name;
}

// Returns the value of the last setting of this name.
std::optional<std::string> ValueOf(const ServerSettings& settings, std::string_view name) {
  std::optional<std::string> value;
  for (const std::string& setting : settings) {
    if (NameOf(setting) == name) value = setting.substr(name.size() + 1);
  }
  return value;
}

}  // namespace

ClusterSetup::ClusterSetup(const Run& run, const Installation& installation,
                           const ServerSettings& of_user)
    : has_template(Performs(run, OperationKind::kDatabase)) {
  const auto sets_any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(
        names, [&](const char* name) { return ValueOf(of_user, name).has_value(); });
  };
  has_checksums = ValueOf(of_user, kChecksumsSetting)
                      .value_or(run.knobs.at(kNoChecksums) != 0 ? "off" : "on") == "on";
  has_standby = run.knobs.at(kStandby) != 0 && ValueOf(of_user, "wal_level") != "minimal" &&
                !sets_any({"max_wal_senders", "hot_standby", "wal_keep_size", "primary_conninfo",
                           "recovery_min_apply_delay", "restore_command"});
  const bool needs_full_wal =
      has_standby || sets_any({"archive_mode", "max_wal_senders", "summarize_wal"});
  for (const DrawnSetting& setting : DrawnSettings()) {
    const uint64_t choice = run.knobs.at(setting.name);
    if (choice == 0 || (setting.name == "recovery_init_sync_method" && !installation.has_syncfs) ||
        (setting.name == "wal_level" && needs_full_wal) ||
        // With no page images, redo may meet a page that a later truncation has zeroed. It skips
        // that by design, and this check does not.
        (setting.name == "wal_consistency_checking" &&
         (run.knobs.at(kFullPageWrites) != 0 || sets_any({kFullPageWrites}))) ||
        ValueOf(of_user, setting.name))
      continue;
    settings.push_back(fmt::format("{}={}", setting.name, setting.values.at(choice - 1)));
    needs_whole_pages = needs_whole_pages || setting.name == kFullPageWrites;
  }
  // A prepared transaction keeps its locks for long.
  if (Performs(run, OperationKind::kPrepare)) settings.emplace_back("lock_timeout=50ms");
  if (has_standby) settings.insert(settings.end(), {"max_wal_senders=2", "wal_keep_size=1GB"});
  std::ranges::copy(ForServer(of_user), std::back_inserter(settings));
}

void ValidateUserSetting(const std::string& setting) {
  const std::string name = NameOf(setting);
  if (name.empty() || name.size() == setting.size() || setting.find('\n') != std::string::npos ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") != std::string::npos)
    throw BadCase(fmt::format("--pg-set takes name=value, and not \"{}\"", setting));
  if (std::ranges::count(kOwnSettings, name, NameOf) + std::ranges::count(kOwnNames, name) > 0)
    throw BadCase(
        fmt::format("--pg-set cannot change {}, which unplug needs as it is to keep the server "
                    "private, drive it and read its log",
                    name));
  if (name == kChecksumsSetting && !setting.ends_with("=on") && !setting.ends_with("=off"))
    throw BadCase("--pg-set takes data_checksums=on or data_checksums=off");
}

ServerSettings ForServer(ServerSettings of_user) {
  std::erase_if(of_user,
                [](const std::string& setting) { return NameOf(setting) == kChecksumsSetting; });
  return of_user;
}

ServerSettings WithUsualSettings(const ServerSettings& settings) {
  // A wait for a pinned page is hidden from the deadlock detector, so locks time out too.
  ServerSettings all = {"max_connections=48",    "max_prepared_transactions=8",
                        "max_wal_senders=0",     "min_wal_size=2MB",
                        "deadlock_timeout=10ms", "lock_timeout=500ms",
                        "log_checkpoints=off",   "jit=off"};
  std::erase_if(
      all, [&](const std::string& usual) { return ValueOf(settings, NameOf(usual)).has_value(); });
  all.insert(all.end(), settings.begin(), settings.end());
  return all;
}

std::vector<std::string> ArgumentsFor(const ServerSettings& settings, Node node) {
  const bool is_standby = node == Node::kStandby;
  ServerSettings all = WithUsualSettings(settings);
  all.insert(all.end(), kOwnSettings.begin(), kOwnSettings.end());
  all.push_back(fmt::format("port={}", PortOf(node)));
  all.push_back(fmt::format("log_line_prefix=%e|{}%b|%a|", is_standby ? kStandbyPrefix : ""));
  std::vector<std::string> arguments = {"-D", is_standby ? kStandbyDirectory : "."};
  for (const std::string& setting : all) arguments.insert(arguments.end(), {"-c", setting});
  return arguments;
}

}  // namespace unplug::fuzz::postgres
