// The files of cli/templates, which the build puts into the program.
#pragma once

#include <string_view>

namespace unplug::cli {

extern const std::string_view kPythonDriver;
extern const std::string_view kNodeDriver;
extern const std::string_view kCppDriver;
extern const std::string_view kWorkloadOfScenario;

extern const std::string_view kJudgeScript;
extern const std::string_view kShowScript;
extern const std::string_view kShowOnKernelScript;
extern const std::string_view kPlayScript;
extern const std::string_view kVersionsScript;

}  // namespace unplug::cli
