#include "fuzz/targets/postgres/knobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/case_file.h"
#include "fuzz/search/draw.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr uint32_t kSegmentKib = 1024;

// Its knob has its name. That is zero for PostgreSQL's default, and otherwise counts the values.
struct DrawnSetting {
  std::string name;
  uint32_t odds;                    // of another value than the default
  std::vector<const char*> values;  // cases store their places, so new ones go last
};

const std::vector<DrawnSetting>& DrawnSettings() {
  static const std::vector<DrawnSetting> kAll = {
      {"shared_buffers", 1, {"128kB", "256kB", "1MB", "4MB", "16MB", "48MB", "128MB"}},
      {"wal_buffers", 3, {"32kB", "256kB"}},
      {"max_wal_size", 2, {"2MB", "4MB"}},
      {"checkpoint_completion_target", 2, {"0"}},
      {"bgwriter_delay", 2, {"10ms"}},
      {"wal_writer_delay", 3, {"1ms", "10ms"}},
      {"commit_delay", 6, {"500"}},
      {"wal_sync_method", 4, {"fsync", "open_datasync", "open_sync"}},
      {"wal_compression", 4, {"on"}},
      {"wal_init_zero", 6, {"off"}},
      {"wal_recycle", 6, {"off"}},
      {"wal_level", 3, {"minimal", "minimal", "logical"}},
      {"wal_skip_threshold", 2, {"0", "32kB"}},
      {"wal_consistency_checking", 6, {"all"}},
      {"enable_seqscan", 3, {"off"}},
      {"recovery_init_sync_method", 1, {"syncfs", "syncfs", "syncfs", "fsync"}},
  };
  return kAll;
}

constexpr std::array<std::pair<const char*, uint32_t>, 8> kShapeOdds = {{{kPartitioned, 3},
                                                                         {kByRange, 2},
                                                                         {kUnlogged, 8},
                                                                         {kVolatileDefault, 3},
                                                                         {kBeforeTrigger, 4},
                                                                         {kAfterTrigger, 6},
                                                                         {kPrimaryKey, 2},
                                                                         {kPlainStorage, 3}}};

// These lead to other files, open the server to others, make the clients' own SQL fail, or change
// how unplug reads it.
constexpr std::array kOwnSettings = {
    "listen_addresses=", "port=5432", "restart_after_crash=off", "shared_memory_type=mmap",
    // The other kinds leave files behind when the server is killed.
    "dynamic_shared_memory_type=sysv", "logging_collector=off", "log_destination=stderr",
    "log_line_prefix=%e|%b|", "log_min_messages=warning", "log_min_error_statement=panic",
    "log_error_verbosity=default", "lc_messages=C"};
constexpr std::array kOwnNames = {"client_encoding",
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

}  // namespace

Knobs DrawKnobs() {
  Knobs knobs = {{kTablesKnob, DrawBetween(1, kMaxTables)}, {kCopyDialects, DrawOneIn(4) ? 0 : 1}};
  knobs[kWalFiller] = DrawOneIn(2) ? DrawBetween(1, 2) * kSegmentKib - DrawScaled(1, 400) : 0;
  for (const DrawnSetting& setting : DrawnSettings())
    knobs[setting.name] =
        DrawOneIn(setting.odds) ? DrawBetween(1, static_cast<uint32_t>(setting.values.size())) : 0;
  for (const auto& [name, odds] : kShapeOdds) {
    for (uint32_t table = 0; table < kMaxTables; ++table)
      knobs[name] |= (DrawOneIn(odds) ? 1 : 0) << table;
  }
  return knobs;
}

Knobs PlainKnobs() {
  Knobs knobs = {{kCopyDialects, 0}, {kWalFiller, 0}};
  for (const DrawnSetting& setting : DrawnSettings()) knobs[setting.name] = 0;
  for (const auto& [name, odds] : kShapeOdds) knobs[name] = 0;
  return knobs;
}

void ValidateKnobs(const Knobs& knobs) {
  const auto require = [&](const std::string& name, uint64_t least, uint64_t most) {
    if (!knobs.contains(name) || knobs.at(name) < least || knobs.at(name) > most)
      throw BadCase(fmt::format("the knob {} must be there, from {} to {}", name, least, most));
  };
  require(kTablesKnob, 1, kMaxTables);
  require(kCopyDialects, 0, 1);
  require(kWalFiller, 0, uint64_t{16} * kSegmentKib);
  for (const DrawnSetting& setting : DrawnSettings())
    require(setting.name, 0, setting.values.size());
  for (const auto& [name, odds] : kShapeOdds) require(name, 0, (1 << kMaxTables) - 1);
}

ServerSettings SettingsFor(const Knobs& knobs, const Installation& installation,
                           const ServerSettings& of_user) {
  const bool needs_full_wal = std::ranges::any_of(of_user, [](const std::string& setting) {
    const std::string name = NameOf(setting);
    return name == "archive_mode" || name == "max_wal_senders" || name == "summarize_wal";
  });
  ServerSettings settings;
  for (const DrawnSetting& setting : DrawnSettings()) {
    const uint64_t choice = knobs.at(setting.name);
    if (choice == 0 || (setting.name == "recovery_init_sync_method" && !installation.has_syncfs) ||
        (setting.name == "wal_level" && needs_full_wal) ||
        std::ranges::count(of_user, setting.name, NameOf) > 0)
      continue;
    settings.push_back(fmt::format("{}={}", setting.name, setting.values.at(choice - 1)));
  }
  settings.insert(settings.end(), of_user.begin(), of_user.end());
  return settings;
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
}

std::vector<std::string> ArgumentsFor(const ServerSettings& settings) {
  // A wait for a pinned page is hidden from the deadlock detector, so locks time out too.
  ServerSettings all = {
      "max_connections=40", "max_wal_senders=0",   "min_wal_size=2MB", "deadlock_timeout=10ms",
      "lock_timeout=500ms", "log_checkpoints=off", "jit=off"};
  all.insert(all.end(), settings.begin(), settings.end());
  all.insert(all.end(), kOwnSettings.begin(), kOwnSettings.end());
  std::vector<std::string> arguments = {"-D", "."};
  for (const std::string& setting : all) arguments.insert(arguments.end(), {"-c", setting});
  return arguments;
}

}  // namespace unplug::fuzz::postgres
