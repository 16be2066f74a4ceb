// unplug engine serve.
#pragma once

#include <string>
#include <vector>

#include "cli/exit.h"

namespace unplug::cli {

// Holds the command's words as they were given. An empty one stands for the default.
struct ServeCommand {
  Exit Run() const;

  std::string directory;
  std::string port;
  std::string socket_directory;
  std::string primary;
  std::string max_clients;
  std::string stall_timeout;
  std::vector<std::string> settings;
  std::vector<std::string> guests;
  bool trace = false;
  bool allow_crash = false;
};

}  // namespace unplug::cli
