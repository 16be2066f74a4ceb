#include "fuzz/targets/postgres/knobs.h"

#include <fmt/core.h>

#include "fuzz/case/case_file.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

// Returns the greatest value of each knob.
Knobs GreatestKnobs() {
  Knobs greatest = {{kTablesKnob, kMaxTables},
                    {kIndexMethods, (1 << kIndexMethodNames.size()) - 1},
                    {kFirstRows, kMaxFirstRows},
                    {kWalFiller, 16 * kSegmentKib},
                    {kCheckpointRace, static_cast<uint64_t>(CheckpointRace::kAcross)},
                    {kIntermission, static_cast<uint64_t>(Intermission::kPromotion)}};
  for (const char* name : {kPartitioned, kByRange, kUnlogged, kVolatileDefault, kBeforeTrigger,
                           kAfterTrigger, kPrimaryKey, kPlainStorage, kSparse, kSerial})
    greatest[name] = (1 << kMaxTables) - 1;
  for (const char* name :
       {kCopyDialects, kPlainValues, kManyNulls, kFirstIndexes, kConcurrentIndexes, kRecycledWal,
        kNoChecksums, kSettledStart, kStandby, kChurn, kStallsAtReads})
    greatest[name] = 1;
  for (const DrawnSetting& setting : DrawnSettings())
    greatest[setting.name] = setting.values.size();
  return greatest;
}

}  // namespace

const std::vector<DrawnSetting>& DrawnSettings() {
  static const std::vector<DrawnSetting> kAll = {
      {"shared_buffers",
       1,
       {"128kB", "256kB", "1MB", "4MB", "16MB", "48MB", "128MB", "8MB", "16MB", "32MB"}},
      {"wal_buffers", 3, {"32kB", "256kB"}},
      {"max_wal_size", 2, {"2MB", "4MB"}},
      {"checkpoint_completion_target", 2, {"0"}},
      {"bgwriter_delay", 2, {"10ms"}},
      {"wal_writer_delay", 3, {"1ms", "10ms"}},
      {"commit_delay", 6, {"500"}},
      {"wal_sync_method", 4, {"fsync", "open_datasync", "open_sync"}},
      {"wal_compression", 4, {"on"}},
      {"wal_init_zero", 3, {"off"}},
      {"wal_recycle", 6, {"off"}},
      {"wal_level", 1, {"minimal", "minimal", "logical", "minimal", "replica", "replica"}},
      {"wal_skip_threshold", 1, {"0", "32kB", "0", "2MB"}},
      {"wal_consistency_checking", 10, {"all"}},
      {"enable_seqscan", 3, {"off"}},
      {"recovery_init_sync_method", 1, {"syncfs", "syncfs", "syncfs", "fsync"}},
      {kFullPageWrites, 4, {"off"}},
      {"synchronous_commit", 8, {"off"}},
      {"wal_log_hints", 6, {"on"}},
  };
  return kAll;
}

Knobs PlainKnobs() {
  Knobs knobs = WithAllKnobs({{kPlainValues, 1}});
  knobs.erase(kTablesKnob);
  return knobs;
}

Knobs WithAllKnobs(Knobs knobs) {
  for (const auto& [name, greatest] : GreatestKnobs()) knobs.emplace(name, 0);
  return knobs;
}

void ValidateKnobs(const Knobs& knobs) {
  const Knobs greatest = GreatestKnobs();
  for (const auto& [name, value] : WithAllKnobs(knobs)) {
    if (!greatest.contains(name)) throw BadCase("it has a knob that this unplug does not know");
    const uint64_t least = name == kTablesKnob ? 1 : 0;
    if (value < least || value > greatest.at(name))
      throw BadCase(
          fmt::format("the knob {} must be from {} to {}", name, least, greatest.at(name)));
  }
}

}  // namespace unplug::fuzz::postgres
