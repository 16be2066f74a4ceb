// The case files of programs. One holds its settings, its finding and its states.
#pragma once

#include "fuzz/cli/program_flags.h"

namespace unplug::cli {

// Of the file beside a case that holds its states, if they are large.
inline constexpr const char* kStatesSuffix = ".states";

bool IsProgramCase(const fuzz::Case& saved);

// States too large for the case go into a file beside it.
void WriteProgramCase(const std::string& path, fuzz::Case saved, const ProgramFlags& flags,
                      const std::vector<faults::Image>& states, const fuzz::Workshop& workshop);

// Where the disk under test was.
std::string DiskOf(const fuzz::Case& saved);
// Throws BadCase.
std::vector<faults::Image> ReadStates(const std::string& path, const fuzz::Case& saved,
                                      fuzz::Workshop& workshop);

}  // namespace unplug::cli
