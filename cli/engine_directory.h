// What the commands that open a real data directory share.
#pragma once

#include <string>
#include <vector>

#include "cli/exit.h"
#include "engine/session/database.h"

namespace unplug::cli {

// Calls `open`, and returns its result. Throws BadInput for a directory or an address that the user
// should not have named; any other error passes through.
template <typename Open>
auto OpenOrRefuse(const Open& open) {
  try {
    return open();
  } catch (const engine::Error& error) {
    using engine::ErrorCode;
    if (error.code() == ErrorCode::kForeignDirectory || error.code() == ErrorCode::kInUse ||
        error.code() == ErrorCode::kBadOption) {
      throw BadInput(error.what());
    }
    throw;
  }
}

// Applies each NAME=VALUE of --set.
engine::DatabaseOptions WithSettings(engine::DatabaseOptions options,
                                     const std::vector<std::string>& settings);

// Readies this process to run an engine, and creates and locks the directory.
std::unique_ptr<engine::Env> OpenEnv(const std::string& directory);

// Checkpoints and closes the database. Only warns if the checkpoint fails, and nothing is lost by
// that.
void CloseDatabase(engine::Database& database);

// Throws engine::Error if a write to `path` would change the data directory, by whatever link.
void RefuseOutputInside(const std::string& directory, const std::string& path);

}  // namespace unplug::cli
