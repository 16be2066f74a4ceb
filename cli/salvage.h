// Copies what can still be read from a damaged data directory into a new one.
#pragma once

#include "cli/directory_copy.h"

namespace unplug::cli {

struct SalvageReport {
  DamageList damage;
  // What has become of each table, and of each index or file that was left out.
  std::vector<std::string> lines;
};

// Changes nothing at `path`. Builds the indexes anew. Throws engine::Error if either directory is
// in use or foreign, and std::runtime_error if not even the list of tables can be had.
SalvageReport Salvage(const std::string& path, const std::string& destination);

}  // namespace unplug::cli
