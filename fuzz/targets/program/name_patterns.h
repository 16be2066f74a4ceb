// What the files of a recording are called, without what may be different in another run.
#pragma once

#include "faults/process/recording.h"
#include "fuzz/targets/program/scenario.h"

namespace unplug::fuzz {

// Counters, hashes and the random part of a name from mkstemp give way to a star. A file that has
// no name at the start or the end, and never takes one of those, is left out.
std::map<faults::Inode, std::string> NamePatterns(const faults::Recording& recording,
                                                  const faults::Image& end,
                                                  const Scenario& scenario);

}  // namespace unplug::fuzz
