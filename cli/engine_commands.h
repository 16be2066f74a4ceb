// unplug engine sql, check, salvage and wal.
#pragma once

#include <string>
#include <vector>

#include "cli/exit.h"

namespace unplug::cli {

struct SqlCommand {
  struct Source {
    bool is_file = false;
    std::string text;  // statements, or a path; "-" is standard input
  };

  Exit Run() const;

  std::string directory;
  std::vector<std::string> settings;
  std::vector<Source> sources;  // standard input if there are none
};

Exit CheckCommand(const std::string& directory);
Exit SalvageCommand(const std::string& directory, const std::string& destination);
Exit WalCommand(const std::string& directory);

}  // namespace unplug::cli
