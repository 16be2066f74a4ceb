// What the files of a recording are called, without what may be different in another run.
#pragma once

#include "faults/process/recording.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::fuzz {

// Counters, hashes and random letters give way to a star. A file goes by the path that it has at
// the start, or else at the end, or else by one of those that it has had for a while, or else by
// its last. One that never has a name is left out.
std::map<faults::Inode, std::string> NamePatterns(const faults::ProcessRecording& recording,
                                                  const faults::Image& end,
                                                  const Scenario& scenario);

}  // namespace unplug::fuzz
