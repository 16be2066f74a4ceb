// Images as one compressed stream, in which each block stands once. docs/cases.md has the format.
#pragma once

#include "faults/model/image.h"
#include "faults/system/block_store.h"

namespace unplug::fuzz {

// Writes the images into an empty file.
void WriteArchive(const std::vector<faults::Image>& images, int file);

// Reads the images back. Throws BadCase if it is damaged, too large, or has a name that is not that
// of one file.
std::vector<faults::Image> ReadArchive(int file, faults::BlockStore& store);

}  // namespace unplug::fuzz
