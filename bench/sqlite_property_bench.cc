// Searches the SQLite example's property once, and prints the verdict, the crash states and the
// seconds: sqlite_property_bench PROFILE JOURNAL-MODE SYNCHRONOUS [allow-loss]
#include <iostream>

#include "examples/sqlite/keeps_commits.h"

int main(int count, char** words) try {
  if (count < 4)
    throw std::invalid_argument("name a profile, a journal mode and a synchronous setting");
  const unplug::Result result = unplug::Check(sqlite_example::KeepsCommits(
      {words[2], words[3], count > 4},
      {.operations = 6, .lives = 1, .faults = "lose,tear,truncate", .filesystem = words[1]}));
  if (result.status == unplug::Result::Status::kNoVerdict) throw std::runtime_error(result.report);
  std::cerr << result.report;
  std::cout << (result.passed() ? "passes " : "fails ") << result.crash_states << " "
            << result.seconds << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
