// The knobs of a run on PostgreSQL: the shapes of the tables, and what happens beside the clients'
// operations.
#pragma once

#include "fuzz/search/run.h"

namespace unplug::fuzz::postgres {

inline constexpr uint32_t kMaxTables = 4;
inline constexpr uint32_t kSegmentKib = 1024;

// Each has a bit for each table.
inline constexpr const char* kPartitioned = "partitioned-tables";
inline constexpr const char* kByRange = "partitioned-by-range";
inline constexpr const char* kUnlogged = "unlogged-tables";
inline constexpr const char* kVolatileDefault = "volatile-defaults";
inline constexpr const char* kBeforeTrigger = "before-triggers";
inline constexpr const char* kAfterTrigger = "after-triggers";
inline constexpr const char* kPrimaryKey = "primary-keys";
inline constexpr const char* kPlainStorage = "plain-storage";
inline constexpr const char* kSparse = "sparse-tables";  // fill a tenth of each page
inline constexpr const char* kSerial = "serial-columns";

// Whether COPY uses other formats and options than its defaults.
inline constexpr const char* kCopyDialects = "copy-dialects";
// Whether texts are one letter over and over, and numbers small.
inline constexpr const char* kPlainValues = "plain-values";
// Whether half of the numbers are NULL.
inline constexpr const char* kManyNulls = "many-nulls";
// Has a bit for each of kIndexMethodNames. B-trees need none.
inline constexpr const char* kIndexMethods = "index-methods";
inline constexpr std::array<std::string_view, 6> kIndexMethodNames = {"gin",  "gist", "spgist",
                                                                      "brin", "hash", "bloom"};
// Whether each table has an index of each of those methods from its start.
inline constexpr const char* kFirstIndexes = "first-indexes";
inline constexpr const char* kConcurrentIndexes = "concurrent-indexes";
// How many rows the first table starts with. In a sparse one each takes a page.
inline constexpr const char* kFirstRows = "first-rows";
inline constexpr uint32_t kMaxFirstRows = 5000;

// How much WAL each life writes first, so that its work comes to the end of a segment.
inline constexpr const char* kWalFiller = "wal-filler-kib";
// Whether it fills and recycles segments before that, so that its work lies in an old one.
inline constexpr const char* kRecycledWal = "recycled-wal";
// Whether the set-up also makes a tablespace, if any is used, and ends with a checkpoint and a
// restart point.
inline constexpr const char* kSettledStart = "settled-start";
inline constexpr const char* kNoChecksums = "no-checksums";
inline constexpr const char* kStandby = "standby";

// What happens in the middle of each life, while no client is connected.
inline constexpr const char* kIntermission = "intermission";
enum class Intermission : uint8_t {
  kNone,
  kRestart,
  kImmediateRestart,
  // These need a standby.
  kStandbyRestart,
  kImmediateStandbyRestart,
  kPromotion,
};

// How a further client has checkpoints race with the processes that are stalled.
inline constexpr const char* kCheckpointRace = "checkpoint-race";
enum class CheckpointRace : uint8_t {
  kNone,
  kWithin,  // a whole checkpoint falls within each stall
  kAcross,  // one begins at any time, and is itself kept waiting until a stall begins
};
// Whether a further client updates a few rows over and over, so that pages are pruned under the
// others' hands.
inline constexpr const char* kChurn = "churn";
inline constexpr const char* kStallsAtReads = "stalls-at-reads";

// Its knob has its name. That is zero for PostgreSQL's default, and otherwise counts the values.
struct DrawnSetting {
  std::string name;
  uint32_t odds;                    // of another value than the default
  std::vector<const char*> values;  // cases store their places, so new ones go last
};
const std::vector<DrawnSetting>& DrawnSettings();
inline constexpr const char* kFullPageWrites = "full_page_writes";

// Returns the knobs for PostgreSQL's defaults, and simple tables.
Knobs PlainKnobs();
// Returns the knobs with a zero for each that they leave out.
Knobs WithAllKnobs(Knobs knobs);
// Throws BadCase for a knob that is unknown or out of range.
void ValidateKnobs(const Knobs& knobs);

}  // namespace unplug::fuzz::postgres
