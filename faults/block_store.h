// Keeps blocks in a file, so that a journal can be much larger than memory.
#pragma once

#include <vector>

#include "faults/descriptor.h"
#include "faults/file_content.h"

namespace unplug::faults {

// Must outlive the blocks that it returns. Errors throw std::system_error.
class BlockStore {
 public:
  // Keeps them in memory instead, where they last as long as anyone has them.
  BlockStore() = default;
  // Makes a file with no name in the folder.
  explicit BlockStore(const std::string& folder);
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;
  ~BlockStore();

  // Takes kBlockBytes. Zeros take no room.
  Block Keep(Bytes bytes);

 private:
  friend class Block;

  // A block is about to be read. Now and then, gives back the pages that reading has mapped in.
  void Touch();

  Descriptor file_;
  std::vector<BlockBytes*> segments_;  // mappings of the file
  uint64_t blocks_ = 0;
  uint64_t touches_ = 0;
};

// A file in the folder that has no name, and so goes with its descriptor.
Descriptor NamelessFile(const std::string& folder);

}  // namespace unplug::faults
