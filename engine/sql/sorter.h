// Sorts more records than fit in memory.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/storage/data_directory.h"

namespace unplug::engine {

// Orders records by the bytes of their keys. What outgrows `memory_bytes` goes to a nameless file
// in sorted runs, which are then merged.
class Sorter {
 public:
  // Starts a sort. Only the first `wanted` records are kept.
  Sorter(DataDirectory& directory, size_t memory_bytes, uint64_t wanted)
      : directory_(directory), memory_bytes_(memory_bytes), wanted_(wanted) {}

  void Add(std::string key, std::string payload);
  // Passes the payloads in order. Call it once.
  void Drain(const std::function<void(std::string_view)>& consume);

 private:
  struct Record {
    std::string key;
    std::string payload;
  };
  class Run;

  void SortInMemory();
  void Spill();

  DataDirectory& directory_;
  const size_t memory_bytes_;
  const uint64_t wanted_;
  std::vector<Record> records_;
  size_t bytes_ = 0;
  std::optional<DiskFile> file_;
  std::vector<uint64_t> run_ends_;
};

}  // namespace unplug::engine
