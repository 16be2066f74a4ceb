// Runs one of the system's programs, such as mkfs or criu, to its end.
#pragma once

#include <functional>
#include <string>

#include "faults/system/command.h"

namespace unplug::faults {

struct ToolResult {
  int status = 0;        // as of waitpid
  std::string messages;  // if it has failed
};

// Runs the program, and waits for it. It is killed after two minutes, and dies with its caller.
// `prepare` runs in the new process, and says whether it could do its work.
ToolResult RunTool(const Command& command, const std::function<bool()>& prepare = {});

}  // namespace unplug::faults
