// The knobs of a run on PostgreSQL: settings of the server, and shapes of the tables.
#pragma once

#include "fuzz/search/run.h"
#include "fuzz/targets/postgres/installation.h"

namespace unplug::fuzz::postgres {

inline constexpr uint32_t kMaxTables = 4;

// Each has a bit for each table.
inline constexpr const char* kPartitioned = "partitioned-tables";
inline constexpr const char* kByRange = "partitioned-by-range";
inline constexpr const char* kUnlogged = "unlogged-tables";
inline constexpr const char* kVolatileDefault = "volatile-defaults";
inline constexpr const char* kBeforeTrigger = "before-triggers";
inline constexpr const char* kAfterTrigger = "after-triggers";
inline constexpr const char* kPrimaryKey = "primary-keys";
inline constexpr const char* kPlainStorage = "plain-storage";
// Whether COPY uses other formats and options than its defaults.
inline constexpr const char* kCopyDialects = "copy-dialects";

// How much WAL each life writes first, so that its work comes to the end of a segment.
inline constexpr const char* kWalFiller = "wal-filler-kib";

// Draws a run's knobs. For use inside DrawWithSeed.
Knobs DrawKnobs();
// PostgreSQL's defaults, and simple tables.
Knobs PlainKnobs();
// Throws BadCase for a knob that is missing or out of range.
void ValidateKnobs(const Knobs& knobs);

// Each is name=value. A later one overrides an earlier one.
using ServerSettings = std::vector<std::string>;

// Returns the settings that the knobs change and this build has, and then the user's.
ServerSettings SettingsFor(const Knobs& knobs, const Installation& installation,
                           const ServerSettings& of_user);
// Throws BadCase for one that is malformed, or that unplug must control.
void ValidateUserSetting(const std::string& setting);
// Returns the arguments of the program postgres: these settings, and those that keep it private and
// its log readable.
std::vector<std::string> ArgumentsFor(const ServerSettings& settings);

}  // namespace unplug::fuzz::postgres
