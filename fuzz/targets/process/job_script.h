// Jobs as shell scripts, which run without unplug.
#pragma once

#include "fuzz/search/demonstration.h"
#include "fuzz/targets/process/judge_pool.h"

namespace unplug::fuzz {

struct JobOnState {
  faults::Image state;
  Job job;
};

// Runs the `failing` job, to learn how it fails: by its exit, or else by what it prints. `gist` is
// a shell command that gets a file with that output as $1, and one with the errors as $2. It prints
// what of them is the same in each run.
Demonstration DemonstrationOf(JudgePool& pool, const JobOnState& failing, const JobOnState& sound,
                              const std::string& gist = "cat \"$1\"");

}  // namespace unplug::fuzz
