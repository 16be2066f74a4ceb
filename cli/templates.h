// The files of cli/templates, which the build puts into the program.
#pragma once

#include <string_view>

namespace unplug::cli {

extern const std::string_view kPythonDriver;
extern const std::string_view kNodeDriver;
extern const std::string_view kCppDriver;
extern const std::string_view kWorkloadOfScenario;

}  // namespace unplug::cli
