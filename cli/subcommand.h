// What the files that declare the command line's words share.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

#include "cli/exit.h"

namespace unplug::cli {

// Adds a command below `parent`, whose help ends with the example.
inline CLI::App* AddCommand(CLI::App& parent, const std::string& name, const std::string& purpose,
                            const std::string& example) {
  return parent.add_subcommand(name, purpose)->footer("Example:\n  " + example);
}

// Has the command leave `work` in `chosen` if the words name it. The command keeps a copy of
// `work`, and so of all that it has captured.
inline void SetChosen(CLI::App& command, std::function<Exit()>& chosen,
                      const std::function<Exit()>& work) {
  command.callback([&chosen, work] { chosen = work; });
}

// Makes the option refuse an empty value. An unset shell variable must not turn into a default, and
// so into a pass for the wrong test.
inline void RefuseEmptyValue(CLI::Option* option) {
  option->check([](const std::string& value) {
    return value.find_first_not_of(", ") == std::string::npos ? "the value is empty" : "";
  });
}

}  // namespace unplug::cli
