#include "engine/sql/settings.h"

#include <strings.h>

#include <algorithm>
#include <charconv>

#include "engine/copy/value_text.h"
#include "engine/sql/syntax.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = kKiB * kKiB;
constexpr uint64_t kGiB = kMiB * kKiB;

// Clients set these as a matter of course, and no value of the engine's types depends on them.
constexpr std::array<std::string_view, 6> kIgnored = {"application_name", "client_min_messages",
                                                      "datestyle",        "extra_float_digits",
                                                      "intervalstyle",    "timezone"};

// Those of them of which PostgreSQL tells its client, as it spells them then.
constexpr std::array kReported = {"application_name", "DateStyle", "IntervalStyle", "TimeZone"};

std::string Lowered(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

// PostgreSQL takes any spelling with the same letters and digits. asyncpg adds quotes.
std::string PlainEncodingName(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
  // SQL_ASCII asks for the bytes as they are.
  return name == "unicode" || name == "sqlascii" ? "utf8" : name;
}

std::string OnOrOff(bool value) { return value ? "on" : "off"; }

std::string SpellSize(uint64_t bytes) {
  return bytes % kMiB == 0 ? fmt::format("{}MB", bytes / kMiB) : fmt::format("{}kB", bytes / kKiB);
}

// A bare number counts in `unit`s. With a unit of 1 it is a count, and takes no kB, MB or GB.
uint64_t ParseAmount(const std::string& name, std::string_view text, uint64_t unit, uint64_t least,
                     uint64_t most) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  std::string_view suffix = text.substr(end - text.data());
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  const std::map<std::string_view, uint64_t> units = {
      {"", unit}, {"kB", kKiB}, {"MB", kMiB}, {"GB", kGiB}};
  const auto factor = units.find(suffix);
  if (error == std::errc() && factor != units.end() && (unit > 1 || suffix.empty()) &&
      !__builtin_mul_overflow(number, factor->second, &number) && number >= least &&
      number <= most) {
    return number;
  }
  const auto spell = [&](uint64_t amount) {
    return unit > 1 ? SpellSize(amount) : std::to_string(amount);
  };
  throw Error(ErrorCode::kBadOption, "{} takes {} to {}, and not \"{}\"", name, spell(least),
              spell(most), Excerpt(text));
}

std::optional<std::string> ShowDatabaseOption(const DatabaseOptions& options,
                                              const std::string& name) {
  if (name == "shared_buffers") return SpellSize(uint64_t{options.buffers} * kPageBytes);
  if (name == "max_wal_size") return SpellSize(options.wal.checkpoint_bytes);
  if (name == "wal_keep_size") return SpellSize(options.wal_keep_bytes);
  if (name == "wal_writer_delay") return fmt::format("{}ms", options.flush_delay_us / 1000);
  if (name == "physical_log") return OnOrOff(options.wal.physical_log);
  return std::nullopt;
}

std::optional<std::string> ShowConstant(const std::string& name) {
  if (name == "server_version") return kServerVersion;
  if (name == "server_encoding" || name == "client_encoding") return "UTF8";
  if (name == "standard_conforming_strings") return "on";
  if (name == "transaction_isolation") return "repeatable read";
  return std::nullopt;
}

Error NoSuchSetting(const std::string& name) {
  return {ErrorCode::kNoSuchObject, "unrecognized configuration parameter \"{}\"", Excerpt(name)};
}

}  // namespace

void SetDatabaseOption(DatabaseOptions& options, const std::string& name,
                       const std::string& value) {
  if (name == "shared_buffers") {
    options.buffers = static_cast<uint32_t>(
        ParseAmount(name, value, kPageBytes, 128 * kKiB, 64 * kGiB) / kPageBytes);
  } else if (name == "max_wal_size") {
    options.wal.checkpoint_bytes = ParseAmount(name, value, kMiB, 64 * kKiB, 1024 * kGiB);
  } else if (name == "wal_keep_size") {
    options.wal_keep_bytes = ParseAmount(name, value, kMiB, 0, 1024 * kGiB);
  } else if (name == "wal_writer_delay") {
    options.flush_delay_us =
        ParseAmount(name, value.ends_with("ms") ? value.substr(0, value.size() - 2) : value, 1, 1,
                    10'000) *
        1000;
  } else if (name == "physical_log") {
    options.wal.physical_log = ParseBoolean(value, name);
  } else {
    throw Error(ErrorCode::kNoSuchObject,
                "\"{}\" is none of shared_buffers, max_wal_size, wal_keep_size, wal_writer_delay "
                "and physical_log",
                Excerpt(name));
  }
}

void SessionSettings::Set(const std::string& any_case, const std::optional<std::string>& value) {
  const std::string name = Lowered(any_case);
  const DatabaseOptions& options = session_.database().options();
  if (name == "synchronous_commit") {
    durability_ =
        !value || ParseBoolean(*value, name) ? Durability::kSynchronous : Durability::kAsynchronous;
  } else if (name == "enable_indexscan") {
    session_.settings().use_indexes = !value || ParseBoolean(*value, name);
  } else if (name == "work_mem") {
    sort_bytes_ =
        value ? ParseAmount(name, *value, kKiB, 64 * kKiB, 2 * kGiB) : default_sort_bytes_;
  } else if (name == "copy_batch_rows") {
    session_.settings().copy_batch_rows =
        value ? static_cast<uint32_t>(ParseAmount(name, *value, 1, 1, 1000))
              : options.copy_batch_rows;
  } else if (name == "temp_buffers") {
    session_.buffers().set_local_buffers(
        value ? static_cast<uint32_t>(ParseAmount(name, *value, kPageBytes, 128 * kKiB, kGiB) /
                                      kPageBytes)
              : options.local_buffers);
  } else if (std::ranges::count(kIgnored, name) > 0) {
    ignored_[name] = value.value_or("");
    const auto* reported = std::ranges::find(kReported, name, Lowered);
    // Drivers insist on the whole style, and on ISO.
    if (reported != kReported.end())
      reports_[*reported] = name == "datestyle" ? kDateStyle : ignored_[name];
  } else if (const std::optional<std::string> constant = ShowConstant(name)) {
    std::string wanted = Lowered(value.value_or(*constant));
    if (name.ends_with("_encoding")) wanted = PlainEncodingName(wanted);
    if (wanted != Lowered(*constant))
      throw Unsupported(fmt::format("a {} other than {}", name, *constant));
  } else if (ShowDatabaseOption(options, name)) {
    throw Error(ErrorCode::kFixedSetting,
                "{} is fixed while the engine runs; start it with --set {}=VALUE", name, name);
  } else {
    throw NoSuchSetting(name);
  }
}

void SessionSettings::ResetAll() {
  for (const char* name : {"synchronous_commit", "enable_indexscan", "work_mem", "copy_batch_rows"})
    Set(name, std::nullopt);
  if (!session_.buffers().has_local_pool()) Set("temp_buffers", std::nullopt);
  for (const auto& [name, value] : ignored_) Set(name, std::nullopt);
}

std::string SessionSettings::Show(const std::string& any_case) const {
  const std::string name = Lowered(any_case);
  if (name == "synchronous_commit") return OnOrOff(durability_ == Durability::kSynchronous);
  if (name == "enable_indexscan") return OnOrOff(session_.settings().use_indexes);
  if (name == "work_mem") return SpellSize(sort_bytes_);
  if (name == "copy_batch_rows") return std::to_string(session_.settings().copy_batch_rows);
  if (name == "temp_buffers")
    return SpellSize(uint64_t{session_.buffers().local_buffers()} * kPageBytes);
  if (std::ranges::count(kIgnored, name) > 0)
    return ignored_.contains(name) ? ignored_.at(name) : "";
  if (const std::optional<std::string> value = ShowConstant(name)) return *value;
  if (const std::optional<std::string> value =
          ShowDatabaseOption(session_.database().options(), name))
    return *value;
  throw NoSuchSetting(name);
}

}  // namespace unplug::engine
