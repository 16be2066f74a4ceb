// Performs the entries of a journal as real system calls.
#pragma once

#include <functional>

#include "faults/journal.h"

namespace unplug::faults {

// Sees each entry of a file once it has been played, with a descriptor for that file.
using Meddler = std::function<void(const Entry& entry, int file)>;

// The open directory holds the journal's start. Needs root, to link files by their descriptors.
// Throws std::runtime_error, also for an entry that no call can make.
void Play(const Journal& journal, Sequence point, int root, const Meddler& meddle);

}  // namespace unplug::faults
