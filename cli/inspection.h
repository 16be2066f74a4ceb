// Looking at a real data directory without changing it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/directory_copy.h"

namespace unplug::cli {

struct CheckReport {
  DamageList damage;
  std::optional<faults::Failure> failure;
  uint64_t tables = 0;
  uint64_t rows = 0;
  uint64_t pages = 0;
};

// Both throw engine::Error if the directory is in use, is not a data directory, or has another
// format version.

// Recovers a copy in memory and reads each page. If the engine meets no damage, holds the result
// against the oracle's replay.
CheckReport CheckDirectory(const std::string& path);

// Passes a line for each record that is still on disk, for the last checkpoint, and for the end.
void ListWal(const std::string& path, const std::function<void(const std::string&)>& print);

}  // namespace unplug::cli
