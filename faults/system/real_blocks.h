// Between the blocks of images and those of real files. Errors throw std::system_error.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "faults/model/file_content.h"

namespace unplug::faults {

// Calls visit(index, bytes) for those blocks from `first` to before `end` that are not holes. The
// last one is filled up with zeros.
void ForEachBlock(int file, uint64_t first, uint64_t end,
                  const std::function<void(uint64_t index, Bytes bytes)>& visit);
// Returns the indexes of the blocks in that range at which the file differs from the content.
std::vector<uint64_t> ChangedBlocks(int file, const FileContent& content, uint64_t first,
                                    uint64_t end);

// Gives the open file the wanted length, and writes the blocks in which the two contents differ.
void PatchFile(int file, const FileContent& was, const FileContent& wanted, std::string_view name);

}  // namespace unplug::faults
