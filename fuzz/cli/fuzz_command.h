// unplug fuzz.
#pragma once

#include "fuzz/cli/campaign_flags.h"
#include "fuzz/cli/exit.h"

namespace unplug::cli {

struct FuzzCommand {
  // `program` is how unplug was called.
  Exit Run(const std::string& program) const;

  CampaignFlags flags;
  bool resume = false;
};

}  // namespace unplug::cli
