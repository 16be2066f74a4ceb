// The words of `unplug engine`.
#pragma once

#include "cli/subcommand.h"

namespace unplug::cli {

// Adds `unplug engine` and the commands below it. The one that the words name leaves its work in
// `chosen`.
void AddEngineCommands(CLI::App& app, std::function<Exit()>& chosen);

}  // namespace unplug::cli
