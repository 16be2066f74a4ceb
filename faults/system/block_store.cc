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

BlockStore::BlockStore(const std::string& dir) : file_(NamelessFile(dir)) {}

BlockStore::~BlockStore() {
  for (BlockBytes* segment : segments_) munmap(segment, kSegmentBytes);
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
  const auto known = places_.find(hash);
  const uint64_t place = known == places_.end() ? places_.size() : known->second;
  if (place == segments_.size() * kSegmentBlocks) {
    void* segment = mmap(nullptr, kSegmentBytes, PROT_READ, MAP_SHARED, file_.get(),
                         static_cast<off_t>(place * kBlockBytes));
    if (segment == MAP_FAILED) ThrowErrno("map the journal");
    segments_.push_back(static_cast<BlockBytes*>(segment));
  }
  if (known == places_.end()) {
    WriteAt(file_.get(), place * kBlockBytes, bytes);
    places_.emplace(hash, place);
  }
  // It owns nothing, so copying it counts no references.
  block.bytes_ = {std::shared_ptr<void>(),
                  segments_[place / kSegmentBlocks] + place % kSegmentBlocks};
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
