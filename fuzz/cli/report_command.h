// unplug report: one verdict from the shards of a campaign.
#pragma once

#include <string>
#include <vector>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

struct ReportCommand {
  // `program` is how unplug was called.
  Exit Run(const std::string& program) const;

  std::vector<std::string> folders;
  std::vector<std::string> accept;
  std::string out = kDefaultOut;
  bool json = false;
};

}  // namespace unplug::cli
