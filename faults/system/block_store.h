// Keeps blocks in a file, so that a journal can be much larger than memory.
#pragma once

#include <unordered_map>
#include <vector>

#include "faults/model/file_content.h"
#include "faults/system/descriptor.h"

namespace unplug::faults {

// Must outlive the blocks that it returns. Errors throw std::system_error.
class BlockStore final : public BlockKeeper {
 public:
  // Keeps them in memory instead, where they last as long as anyone has them.
  BlockStore() = default;
  // How long a block keeps its room in the file.
  enum class Lifetime : uint8_t { kOfStore, kOfLastCopy };
  // Makes a file with no name in the directory.
  explicit BlockStore(const std::string& dir, Lifetime lifetime = Lifetime::kOfStore);
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;
  ~BlockStore();

  // Takes kBlockBytes. Zeros take no room. With kOfStore nor does a block that is there already,
  // as most are when a program is recorded again.
  Block Keep(Bytes bytes);
  uint64_t bytes_in_use() const { return (place_count_ - free_places_.size()) * kBlockBytes; }

 private:
  // Now and then, gives back the pages that reading has mapped in.
  void Touch() override;

  // Writes the bytes to a free place in the file, and returns that.
  uint64_t Put(Bytes bytes);

  Descriptor file_;
  Lifetime lifetime_ = Lifetime::kOfStore;
  uint64_t place_count_ = 0;
  std::vector<uint64_t> free_places_;
  std::vector<BlockBytes*> segments_;              // mappings of the file
  std::unordered_map<uint64_t, uint64_t> places_;  // of the blocks in the file, by their hashes
  uint64_t touches_ = 0;
};

// Returns a file in the directory that has no name, and so goes with its descriptor.
Descriptor NamelessFile(const std::string& dir);

}  // namespace unplug::faults
