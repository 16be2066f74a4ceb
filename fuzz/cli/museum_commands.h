// unplug bugs and unplug audit: taking one safeguard away at a time, to see what the search finds.
#pragma once

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

struct BugsCommand {
  Exit Run() const;

  SearchFlags search;
  std::vector<std::string> names;  // empty for all
  bool hunt = false;
  bool guided = false;
};

Exit AuditCommand(const SearchFlags& search);

}  // namespace unplug::cli
