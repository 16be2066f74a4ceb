#include "faults/system/block_store.h"

#include <fcntl.h>
#include <sys/mman.h>

namespace unplug::faults {
namespace {

constexpr uint64_t kSegmentBlocks = 16'384;
constexpr uint64_t kSegmentBytes = kSegmentBlocks * kBlockBytes;
// The kernel maps 64 KiB around each block that is read.
constexpr uint64_t kTouchesBetweenReleases = 512;

}  // namespace

Descriptor NamelessFile(const std::string& dir) {
  std::string path = dir + "/.unplug-XXXXXX";
  Descriptor file(Checked(mkostemp(path.data(), O_CLOEXEC), "make a file in", dir));
  unlink(path.c_str());
  return file;
}

BlockStore::BlockStore(const std::string& dir, Lifetime lifetime)
    : file_(NamelessFile(dir)), lifetime_(lifetime) {}

BlockStore::~BlockStore() {
  for (BlockBytes* segment : segments_) munmap(segment, kSegmentBytes);
}

uint64_t BlockStore::Put(Bytes bytes) {
  if (free_places_.empty()) free_places_.push_back(place_count_++);
  const uint64_t place = free_places_.back();
  if (place == segments_.size() * kSegmentBlocks) {
    void* segment = mmap(nullptr, kSegmentBytes, PROT_READ, MAP_SHARED, file_.get(),
                         static_cast<off_t>(place * kBlockBytes));
    if (segment == MAP_FAILED) ThrowErrno("map the journal");
    segments_.push_back(static_cast<BlockBytes*>(segment));
  }
  WriteAt(file_.get(), place * kBlockBytes, bytes);
  free_places_.pop_back();
  return place;
}

Block BlockStore::Keep(Bytes bytes) {
  Block block;
  const uint64_t hash = Hash(bytes);
  if (hash == block.hash()) return block;
  if (!file_) {
    block = block.With(0, bytes);
    block.hash_ = hash;
    return block;
  }
  const auto address = [&](uint64_t place) {
    return segments_[place / kSegmentBlocks] + place % kSegmentBlocks;
  };
  if (lifetime_ == Lifetime::kOfLastCopy) {
    const uint64_t place = Put(bytes);
    block.bytes_ = {address(place), [this, place](auto) { free_places_.push_back(place); }};
  } else {
    auto known = places_.find(hash);
    if (known == places_.end()) known = places_.emplace(hash, Put(bytes)).first;
    // It owns nothing, so copying it counts no references.
    block.bytes_ = {std::shared_ptr<void>(), address(known->second)};
  }
  block.hash_ = hash;
  block.store_ = this;
  return block;
}

void BlockStore::Touch() {
  ++touches_;
  if (segments_.size() < 2 || touches_ % kTouchesBetweenReleases != 0) return;
  for (BlockBytes* segment : segments_) madvise(segment, kSegmentBytes, MADV_DONTNEED);
}

}  // namespace unplug::faults
