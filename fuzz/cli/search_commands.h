// unplug fuzz, replay and shrink.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

// Each holds the words as the user gave them; empty for the default. `program` is how unplug was
// called, for the commands that it prints.

struct FuzzCommand {
  Exit Run(const std::string& program) const;

  SearchFlags search;
  RunFlags flags;
  bool keep_going = false;
  bool no_shrink = false;
};

struct ReplayCommand {
  Exit Run(const std::string& program) const;

  RunFlags flags;
  std::vector<std::string> seeds_or_cases;
  std::string save_state;
  bool trace = false;
  bool json = false;
};

struct ShrinkCommand {
  Exit Run(const std::string& program) const;

  std::string path;
  std::string output;
  std::string time = "60s";
  bool json = false;
};

}  // namespace unplug::cli
