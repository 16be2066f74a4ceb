// Finds a CRIU that works on this machine.
#pragma once

#include <string>

namespace unplug::faults {

// Returns the first that takes a small recorded program through a real dump and restore. Throws
// CriuError, which says why there is none.
std::string FindWorkingCriu();

}  // namespace unplug::faults
