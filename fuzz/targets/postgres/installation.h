// The PostgreSQL programs under test, and the user who runs them.
#pragma once

#include "faults/system/command.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/search/monitor.h"

namespace unplug::fuzz::postgres {

inline constexpr int kOldestVersion = 13;

struct Installation {
  // Takes the directory that pg_config names if `dir` is empty. Throws BadCase for a
  // directory with no PostgreSQL, and otherwise std::runtime_error. Clears this process of the PG
  // variables, by which a client or a server could be led to another cluster.
  Installation(std::string dir, const std::string& scratch, const Monitor& monitor);

  std::string name() const { return "PostgreSQL " + version; }
  faults::Command Program(const std::string& name, std::vector<std::string> arguments) const;

  std::string bin;
  std::optional<faults::User> user;  // only if we are root, as whom PostgreSQL does not run
  std::string version;               // such as 16.1
  int major = 0;
  bool has_syncfs = false;  // as a recovery_init_sync_method
};

// Makes a directory for that user alone.
void MakeOwnDirectory(const std::string& path, const Installation& installation);

}  // namespace unplug::fuzz::postgres
