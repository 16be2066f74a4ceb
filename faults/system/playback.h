// Performs the entries of a journal as real system calls.
#pragma once

#include <map>

#include "faults/model/journal.h"

namespace unplug::faults {

// For some writes: the blocks of the file that the kernel is made to write back just afterwards, as
// memory pressure could.
using EarlyBlocks = std::map<Sequence, std::vector<uint64_t>>;

// Makes the journal's calls, up to the point. The open directory holds the journal's start. Needs
// root, to link files by their descriptors. Throws std::runtime_error, also for an entry that no
// call can make.
void Play(const Journal& journal, Sequence point, int root, const EarlyBlocks& early);

}  // namespace unplug::faults
