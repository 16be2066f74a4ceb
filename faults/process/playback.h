// Performs the entries of a journal as real system calls.
#pragma once

#include "faults/journal.h"

namespace unplug::faults {

// The open directory holds the journal's start. Needs root, to link files by their descriptors.
// Throws std::runtime_error, also for an entry that no call can make.
void Play(const Journal& journal, Sequence point, int root);

}  // namespace unplug::faults
