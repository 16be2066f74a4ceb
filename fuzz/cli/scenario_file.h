// Reads a scenario: the settings of unplug run, in TOML.
#pragma once

#include "fuzz/cli/program_flags.h"

namespace unplug::cli {

// A relative `from` is taken from the file's folder. Throws BadInput, with the line.
ProgramFlags ReadScenarioFile(const std::string& path);

}  // namespace unplug::cli
