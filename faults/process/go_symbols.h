// The names of a Go program's functions. Its runtime needs them, so they stay in the section
// .gopclntab when the program is stripped.
#pragma once

#include <cstdint>
#include <string>

struct Elf;

namespace unplug::faults {

// Returns the name of the function at this address, as the ELF file gives addresses.
// Returns an empty text if there is none, or if Go is older than 1.18.
std::string GoFunctionAt(Elf* file, uint64_t address);

}  // namespace unplug::faults
