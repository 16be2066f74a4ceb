// unplug replay and unplug shrink.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

// Each holds the words as the user gave them; empty for the default. `program` is how unplug was
// called, for the commands that it prints.

struct ReplayCommand {
  Exit Run(const std::string& program) const;

  RunFlags flags;
  std::vector<std::string> seeds_or_cases;
  std::vector<std::string> accept;
  std::string save_state;
  std::string stop_at;
  std::string postgres_bin;
  bool trace = false;
  bool rerun = false;
  bool json = false;
};

struct ShrinkCommand {
  Exit Run(const std::string& program) const;

  std::string path;
  std::string output;
  std::string postgres_bin;
  std::string time = "60s";
  bool json = false;
};

}  // namespace unplug::cli
