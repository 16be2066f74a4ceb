// unplug fuzz.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

struct FuzzCommand {
  // `program` is how unplug was called.
  Exit Run(const std::string& program) const;

  SearchFlags search;
  RunFlags flags;
  std::vector<std::string> corpus;
  bool guided = false;
  bool keep_going = false;
  bool no_shrink = false;
};

}  // namespace unplug::cli
