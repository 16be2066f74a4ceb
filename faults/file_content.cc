#include "faults/file_content.h"

#include <algorithm>
#include <cstring>

#include "faults/block_store.h"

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

size_t FileContent::Read(uint64_t offset, MutableBytes into) const {
  const uint64_t length = offset < length_ ? std::min<uint64_t>(into.size(), length_ - offset) : 0;
  ForEachPiece(offset, length, [&](uint64_t index, uint64_t within, uint64_t count, uint64_t done) {
    std::memcpy(into.data() + done, blocks_[index].bytes().data() + within, count);
  });
  return length;
}

void FileContent::Write(uint64_t offset, Bytes data) {
  if (offset + data.size() > length_) Resize(offset + data.size());
  ForEachPiece(offset, data.size(),
               [&](uint64_t index, uint64_t within, uint64_t count, uint64_t done) {
                 blocks_[index] = blocks_[index].With(within, data.subspan(done, count));
               });
}

void FileContent::WriteZeros(uint64_t offset, uint64_t length) {
  if (offset + length > length_) Resize(offset + length);
  ForEachPiece(offset, length, [&](uint64_t index, uint64_t within, uint64_t count, uint64_t) {
    blocks_[index] =
        count == kBlockBytes ? Block() : blocks_[index].With(within, Bytes(kZeros).first(count));
  });
}

void FileContent::Resize(uint64_t length) {
  blocks_.resize((length + kBlockBytes - 1) / kBlockBytes);
  const uint64_t tail = length % kBlockBytes;
  if (length < length_ && tail != 0)
    blocks_.back() = blocks_.back().With(tail, Bytes(kZeros).subspan(tail));
  length_ = length;
}

void FileContent::CopyFrom(const Block& source, uint64_t index, uint64_t from, uint64_t to) {
  if (index >= blocks_.size()) return;
  to = std::min(to, length_ - index * kBlockBytes);
  if (from >= to) return;
  blocks_[index] = to - from == kBlockBytes
                       ? source
                       : blocks_[index].With(from, source.bytes().subspan(from, to - from));
}

uint64_t FileContent::Hash() const {
  uint64_t hash = length_;
  for (const Block& block : blocks_) hash = Mix(hash, block.hash());
  return hash;
}

}  // namespace unplug::faults
