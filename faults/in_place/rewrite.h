// Turns the real files into a crash state, where they lie.
#pragma once

#include "faults/in_place/partial_tracker.h"

namespace unplug::faults {

// Is told each change in words, before it is made.
using ChangeLog = std::function<void(const std::string&)>;

// Changes the real files where `wanted` differs from the tracker's cached image: in any name, and
// in the bytes and traits of `nodes`. Files and directories are moved and patched, so that all
// that the images do not know of them stays. It follows no symlink. Errors throw std::system_error.
void RewriteInPlace(const PartialTracker& tracker, const Image& wanted,
                    const std::set<Inode>& nodes, const ChangeLog& log);

}  // namespace unplug::faults
