// Fills the disk under test from the directory of --from.
#pragma once

#include "fuzz/targets/process/program/scratch.h"

namespace unplug::fuzz {

// Keeps modes, owners, times and hard links; what is ours goes to the scenario's user. No symlink
// in the copy leads back to the original, or to a file or directory elsewhere: the first kind is
// pointed at the copy, and the second gives way to a copy of what it leads to. Throws
// std::runtime_error.
void CopySource(const Scenario& scenario, const Scratch& scratch, const Monitor& monitor);

}  // namespace unplug::fuzz
