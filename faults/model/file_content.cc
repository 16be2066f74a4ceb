#include "faults/model/file_content.h"

#include <algorithm>
#include <cstring>

namespace unplug::faults {
namespace {

constexpr BlockBytes kZeros{};

// Calls visit(block index, offset in the block, bytes in the block, bytes before) over a range.
template <typename Visit>
void ForEachPiece(uint64_t offset, uint64_t length, const Visit& visit) {
  for (uint64_t done = 0; done < length;) {
    const uint64_t within = (offset + done) % kBlockBytes;
    const uint64_t count = std::min(length - done, kBlockBytes - within);
    visit((offset + done) / kBlockBytes, within, count, done);
    done += count;
  }
}

}  // namespace

Bytes Block::bytes() const {
  if (store_ != nullptr) store_->Touch();
  return bytes_ ? *bytes_ : kZeros;
}

Block Block::With(uint64_t offset, Bytes data) const {
  auto copy = std::make_shared_for_overwrite<BlockBytes>();
  if (data.size() < kBlockBytes) std::memcpy(copy->data(), bytes().data(), kBlockBytes);
  std::memcpy(copy->data() + offset, data.data(), data.size());
  return Block(std::move(copy));
}

uint64_t Block::hash() const {
  static const uint64_t kZerosHash = faults::Hash(kZeros);
  if (hash_ == 0) hash_ = bytes_ ? faults::Hash(*bytes_) : kZerosHash;
  return hash_;
}

const Block& FileContent::block(uint64_t index) const {
  return groups_.at(index / kBlocksPerGroup)->blocks.at(index % kBlocksPerGroup);
}

FileContent::Group& FileContent::EditGroup(uint64_t index) {
  std::shared_ptr<Group>& group = groups_.at(index);
  if (group.use_count() > 1) group = std::make_shared<Group>(*group);
  group->hash.reset();
  return *group;
}

void FileContent::Replace(uint64_t index, Block block) {
  EditGroup(index / kBlocksPerGroup).blocks.at(index % kBlocksPerGroup) = std::move(block);
}

uint64_t FileContent::SkipShared(const FileContent& other, uint64_t index) const {
  uint64_t group = index / kBlocksPerGroup;
  while (group < std::min(groups_.size(), other.groups_.size()) &&
         groups_[group] == other.groups_[group])
    ++group;
  return std::clamp(group * kBlocksPerGroup, index, std::max(index, block_count()));
}

size_t FileContent::Read(uint64_t offset, MutableBytes into) const {
  const uint64_t length = offset < length_ ? std::min<uint64_t>(into.size(), length_ - offset) : 0;
  ForEachPiece(offset, length, [&](uint64_t index, uint64_t within, uint64_t count, uint64_t done) {
    std::memcpy(into.data() + done, block(index).bytes().data() + within, count);
  });
  return length;
}

void FileContent::Write(uint64_t offset, Bytes data) {
  if (offset + data.size() > length_) Resize(offset + data.size());
  ForEachPiece(offset, data.size(),
               [&](uint64_t index, uint64_t within, uint64_t count, uint64_t done) {
                 const Block& old = block(index);
                 // Recovery writes much that is there already. That then stays shared, and hashed.
                 if (std::memcmp(old.bytes().data() + within, data.data() + done, count) != 0)
                   Replace(index, old.With(within, data.subspan(done, count)));
               });
}

void FileContent::WriteZeros(uint64_t offset, uint64_t length) {
  if (offset + length > length_) Resize(offset + length);
  ForEachPiece(offset, length, [&](uint64_t index, uint64_t within, uint64_t count, uint64_t) {
    Replace(index,
            count == kBlockBytes ? Block() : block(index).With(within, Bytes(kZeros).first(count)));
  });
}

void FileContent::Resize(uint64_t length) {
  const uint64_t blocks = (length + kBlockBytes - 1) / kBlockBytes;
  const uint64_t groups = (blocks + kBlocksPerGroup - 1) / kBlocksPerGroup;
  if (groups > groups_.size()) {
    if (!groups_.empty()) EditGroup(groups_.size() - 1).blocks.resize(kBlocksPerGroup);
    // However long a hole is, it takes one group.
    if (groups > groups_.size() + 1)
      groups_.resize(groups - 1,
                     std::make_shared<Group>(Group{std::vector<Block>(kBlocksPerGroup)}));
    groups_.push_back(std::make_shared<Group>());
  }
  groups_.resize(groups);
  if (blocks != block_count() && blocks > 0)
    EditGroup(groups - 1).blocks.resize(blocks - (groups - 1) * kBlocksPerGroup);
  const uint64_t tail = length % kBlockBytes;
  if (length < length_ && tail != 0)
    Replace(blocks - 1, block(blocks - 1).With(tail, Bytes(kZeros).subspan(tail)));
  length_ = length;
}

void FileContent::CopyFrom(const Block& source, uint64_t index, uint64_t from, uint64_t to) {
  if (index >= block_count()) return;
  to = std::min(to, length_ - index * kBlockBytes);
  if (from >= to) return;
  Replace(index, to - from == kBlockBytes
                     ? source
                     : block(index).With(from, source.bytes().subspan(from, to - from)));
}

uint64_t FileContent::Hash() const {
  const auto fold = [](uint64_t hash, const Group& group) {
    for (const Block& each : group.blocks) hash = Mix(hash, each.hash());
    return hash;
  };
  if (groups_.size() == 1) return fold(length_, *groups_[0]);
  uint64_t hash = length_;
  for (const std::shared_ptr<Group>& group : groups_) {
    if (!group->hash) group->hash = fold(0, *group);
    hash = Mix(hash, *group->hash);
  }
  return hash;
}

}  // namespace unplug::faults
