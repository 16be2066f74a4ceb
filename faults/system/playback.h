// Performs the entries of a journal as real system calls.
#pragma once

#include <map>

#include "faults/model/journal.h"

namespace unplug::faults {

// For some writes: the blocks of the file that the kernel is made to write back just afterwards, as
// memory pressure could.
using EarlyBlocks = std::map<Sequence, std::vector<uint64_t>>;

// The calls that were made, so that a script can make them again. cli/templates/bundle/play.py
// reads it, and has the format.
struct PlayedCalls {
  std::string lines;
  FileContent data;  // of the writes
};

// Makes the journal's calls, up to the point, and notes them in any `played`. The open directory
// holds the journal's start. Needs root, to link files by their descriptors. Throws
// std::runtime_error, also for an entry that no call can make.
void Play(const Journal& journal, Sequence point, int root, const EarlyBlocks& early,
          PlayedCalls* played = nullptr);

}  // namespace unplug::faults
