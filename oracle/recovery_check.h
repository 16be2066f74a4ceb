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
  std::optional<PageId> map_without_image;  // see Replay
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

// For a WAL that has page images: checks that a visibility map's pages get theirs. A tear shows a
// missing image of any other page, but all bits of a small table lie in its map's first sector.
void CheckMapImages(const Recovered& replayed);

// Checks that the engine's scans returned what the replay found.
void CheckScans(const Recovered& replayed, const Contents& scanned);

// Checks the free space maps of a directory that was checkpointed after a vacuum of every page,
// with no other client running.
void CheckFreeSpaceMaps(const faults::Image& image, PageMemo& memo);

}  // namespace unplug::oracle
