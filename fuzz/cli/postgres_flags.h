// The flags of unplug fuzz that choose PostgreSQL as the target.
#pragma once

#include "fuzz/cli/arguments.h"

namespace unplug::cli {

// As the user gave them; empty for the default. All throw BadInput.
struct PostgresFlags {
  bool is_target() const;
  // For flags that the target does not have.
  void RefuseConflicts(const RunFlags& run, bool guided) const;
  // Beside those of the RunFlags.
  fuzz::Settings Settings() const;
  // With a space before each.
  std::string AsWords() const;

  std::string target;
  std::string bin;
  std::vector<std::string> settings;
  std::string init;
  std::string branch;
};

}  // namespace unplug::cli
