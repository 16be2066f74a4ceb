// Whether the victims of a power loss share their files with a process that goes on.
//
// That process would see a part of the disk go back in time, which no real power loss does.
#pragma once

#include "faults/in_place/stake.h"

namespace unplug::faults {

// Returns words for the first survivor that shares, or an empty text. `files` are those on which
// the victims have pending work, with their paths; the `streams` do not count.
std::string FindSharing(const Knowledge& knowledge, const Victims& victims,
                        std::map<FileId, std::string> files, const std::set<FileId>& streams);

// Returns the files that these tasks execute.
std::set<FileId> RunningPrograms(const std::set<pid_t>& tasks);

}  // namespace unplug::faults
