// The PostgreSQL programs under test, and the user who runs them.
#pragma once

#include "faults/process/command.h"
#include "faults/process/scratch_folder.h"
#include "fuzz/targets/program/monitor.h"

namespace unplug::fuzz::postgres {

inline constexpr int kOldestVersion = 13;

struct Installation {
  // Takes the folder that pg_config names if `folder` is empty. Throws BadCase for a folder with no
  // PostgreSQL, and otherwise std::runtime_error. Clears this process of the PG variables, by which
  // a client or a server could be led to another cluster.
  Installation(std::string folder, const std::string& scratch, const Monitor& monitor);

  std::string name() const { return "PostgreSQL " + version; }
  faults::Command Program(const std::string& name, std::vector<std::string> arguments) const;

  std::string bin;
  std::optional<faults::User> user;  // only if we are root, as whom PostgreSQL does not run
  std::string version;               // such as 16.1
  int major = 0;
  bool has_syncfs = false;  // as a recovery_init_sync_method
};

// Makes a folder for that user alone.
void MakeOwnFolder(const std::string& path, const Installation& installation);

}  // namespace unplug::fuzz::postgres
