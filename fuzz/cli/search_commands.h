// unplug fuzz and unplug replay.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

// Words as the user gave them; empty for the default.
struct FuzzCommand {
  Exit Run(const std::string& program) const;

  RunFlags flags;
  std::string time;
  std::string runs;
  std::string seed;
  std::string jobs;
  std::string out = "unplug-out";
  bool keep_going = false;
  bool json = false;
};

struct ReplayCommand {
  Exit Run(const std::string& program) const;

  RunFlags flags;
  std::vector<std::string> seeds;
  bool trace = false;
  bool json = false;
};

// The cores that this process may use, by its affinity and its control group's quota.
size_t UsableCores();

}  // namespace unplug::cli
