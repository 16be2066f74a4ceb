// Images as one compressed stream, in which each block stands once. docs/cases.md has the format.
#pragma once

#include "faults/block_store.h"
#include "faults/image.h"

namespace unplug::fuzz {

// Into an empty file.
void WriteArchive(const std::vector<faults::Image>& images, int file);

// Throws BadCase if it is damaged, too large, or has a name that is not that of one file.
std::vector<faults::Image> ReadArchive(int file, faults::BlockStore& store);

}  // namespace unplug::fuzz
