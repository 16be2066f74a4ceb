// Holds the engine's recovery against the oracle's replay of the same crash state.
#pragma once

#include <optional>

#include "engine/format/tuple.h"
#include "oracle/contents.h"
#include "oracle/replay.h"

namespace unplug::oracle {

struct IndexFiles {
  std::string name;
  RelationId relation{};
  bool unique = false;
  std::vector<size_t> columns;
};

struct TableFiles {
  RelationId relation{};
  std::vector<ColumnType> columns;
  bool unlogged = false;  // the WAL then says nothing of its rows
  std::vector<IndexFiles> indexes;
  std::optional<size_t> partition_key;
  std::string lower_bound;
  std::string upper_bound;
};

struct Recovered {
  Contents contents;  // by the replay
  std::map<std::string, TableFiles> tables;
  uint64_t pages = 0;
  uint64_t torn_pages_repaired = 0;
};

// Replays the WAL, and checks the engine's recovery against that. `crashed` is the directory before
// recovery, and `recovered` the same after it. Checks redo-mismatch, bad-page, visibility-map and
// index for the catalog and each table in it.
Recovered CheckRecovery(const faults::Image& crashed, const faults::Image& recovered,
                        PageMemo& memo);
inline Recovered CheckRecovery(const faults::Image& crashed, const faults::Image& recovered) {
  PageMemo memo;
  return CheckRecovery(crashed, recovered, memo);
}

// Checks that the engine's scans returned what the replay found.
void CheckScans(const Recovered& replayed, const Contents& scanned);

}  // namespace unplug::oracle
