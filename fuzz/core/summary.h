// What a campaign or a replay tells its user.
#pragma once

#include <string>
#include <vector>

#include "fuzz/core/result.h"

namespace unplug::fuzz {

struct Summary {
  // Findings with one id: the first of them, and how many there were.
  struct Group {
    Finding first;
    uint64_t count = 1;
    std::string case_path;
    std::string program;       // to replay it with, if the summary's own cannot
    std::string replay_words;  // the replay command's arguments, as a shell takes them
  };

  void Add(uint64_t run_seed, const RunResult& result);
  std::vector<std::string> ProbesNeverHit() const;
  std::string ReplayCommand(const Group& group) const {
    return (group.program.empty() ? program : group.program) + " replay " + group.replay_words;
  }

  std::string command;
  uint64_t seed = 0;
  uint64_t runs = 0;
  double seconds = 0;
  uint64_t digest = 0;  // the same for the same runs, in any order
  bool interrupted = false;
  Tally tally;
  std::vector<Group> findings;
  std::string program = "unplug";  // as a shell takes it
};

std::string ProgressLine(const Summary& summary);
std::string FormatSummary(const Summary& summary, bool colour);

}  // namespace unplug::fuzz
