// Splits a user's script for psql or pgbench into its commands, so that an error can name its line.
#pragma once

#include <string>
#include <vector>

namespace unplug::fuzz::postgres {

struct ScriptPart {
  size_t line = 0;   // on which it begins, from one
  std::string text;  // without its semicolon
};

// Returns each SQL statement and each backslash command. As pgbench counts them, a \gset or \aset
// belongs to the statement that it ends, and \; joins two statements.
std::vector<ScriptPart> SplitScript(std::string_view script);

}  // namespace unplug::fuzz::postgres
