// The command line's own manual page and shell completions.
#pragma once

#include <string>
#include <vector>

namespace unplug::cli {

struct CommandFacts {
  struct Flag {
    std::vector<std::string> names;  // with their dashes; none for an argument
    std::string value;               // such as DIR or tty|pipe; empty if it takes none
    std::string purpose;
  };

  std::string name;
  std::string purpose;
  std::string footer;
  std::vector<Flag> flags;
  std::vector<CommandFacts> commands;
};

// Returns the manual page or the completions. `form` is man, bash or zsh. Throws BadInput.
std::string Describe(const CommandFacts& program, const std::string& form);

}  // namespace unplug::cli
