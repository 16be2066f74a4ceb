// The bytes of a file, in blocks that copies share.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "faults/model/hash.h"

namespace unplug::faults {

// The unit that a disk writes whole.
inline constexpr uint64_t kSectorBytes = 512;
// The unit of the page cache and of allocation.
inline constexpr uint64_t kBlockBytes = 4096;

using BlockBytes = std::array<uint8_t, kBlockBytes>;

// Keeps the bytes of blocks somewhere else than in ordinary memory.
class BlockKeeper {
 public:
  // Is told whenever one of its blocks is about to be read.
  virtual void Touch() = 0;

 protected:
  ~BlockKeeper() = default;
};

// Immutable, and cheap to copy. By default all zeros.
class Block {
 public:
  Block() = default;
  explicit Block(std::shared_ptr<const BlockBytes> bytes) : bytes_(std::move(bytes)) {}

  Bytes bytes() const;
  // Returns a copy with `data` put at `offset`.
  Block With(uint64_t offset, Bytes data) const;
  // Returns a hash of the bytes. Remembered by this object, and by copies that are made afterwards.
  uint64_t hash() const;
  // Whether one is a copy of the other. Blocks may be equal without that.
  bool Shares(const Block& other) const { return bytes_ == other.bytes_; }

 private:
  friend class BlockStore;

  std::shared_ptr<const BlockBytes> bytes_;
  mutable uint64_t hash_ = 0;
  BlockKeeper* store_ = nullptr;  // if the bytes are in one
};

// The last block is always zero past the end of the file.
class FileContent {
 public:
  uint64_t length() const { return length_; }
  uint64_t block_count() const { return (length_ + kBlockBytes - 1) / kBlockBytes; }
  const Block& block(uint64_t index) const;
  // Returns the first block from `index` on that the two might not share.
  uint64_t SkipShared(const FileContent& other, uint64_t index) const;

  // Returns the bytes read, which are fewer than asked only at the end.
  size_t Read(uint64_t offset, MutableBytes into) const;

  // These three lengthen the file as needed.
  void Write(uint64_t offset, Bytes data);
  void WriteZeros(uint64_t offset, uint64_t length);
  void Resize(uint64_t length);

  // Takes bytes [from, to) of block `index` from `source`, but none past the end of the file.
  void CopyFrom(const Block& source, uint64_t index, uint64_t from = 0, uint64_t to = kBlockBytes);

  // Puts the block in this place. The block must be zero past the end of the file.
  void Replace(uint64_t index, Block block);

  uint64_t Hash() const;

 private:
  // Copies share these, so that a copy of a long file costs about what then changes in it.
  struct Group {
    std::vector<Block> blocks;
    std::optional<uint64_t> hash;
  };
  static constexpr uint64_t kBlocksPerGroup = 512;

  Group& EditGroup(uint64_t index);

  std::vector<std::shared_ptr<Group>> groups_;
  uint64_t length_ = 0;
};

}  // namespace unplug::faults
