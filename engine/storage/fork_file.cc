#include "engine/storage/fork_file.h"

#include <algorithm>

#include "engine/format/file_names.h"
#include "engine/storage/checksum.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

// Up to here zero writes win: each fallocate costs the file system a journal entry.
constexpr uint32_t kMaxZeroWriteBlocks = 8;

}  // namespace

ForkFile::ForkFile(DataDirectory& directory, const Geometry& geometry, RelationId relation,
                   Fork fork, uint32_t segment_count, ForkInventory inventory)
    : directory_(directory),
      segment_blocks_(geometry.segment_blocks),
      relation_(relation),
      fork_(fork),
      extension_latch_(directory.env(), LatchRank::kExtension, WaitEvent::kExtension),
      segments_latch_(directory.env()),
      segments_(segments_latch_, segment_count),
      inventory_latch_(directory.env()),
      inventory_(inventory_latch_, std::move(inventory)) {
  for (uint32_t number = segment_count; number-- > 0;) {
    const Segment* segment = Find(number, IfMissing::kNull);
    const uint64_t bytes = segment == nullptr ? 0 : segment->file->Size();
    if (bytes == 0) continue;
    const uint64_t blocks = (bytes + kPageBytes - 1) / kPageBytes;
    const uint64_t total =
        uint64_t{number} * segment_blocks_ + std::min<uint64_t>(blocks, segment_blocks_);
    if (checksummed() && (blocks > segment_blocks_ || total > UINT32_MAX))
      directory_.Refuse(
          directory_.Corruption(PathOf(number), "it is longer than a segment can be"));
    size_ = static_cast<BlockNumber>(std::min<uint64_t>(total, UINT32_MAX));
    break;
  }
  // A file that has been cut keeps its size, so that a scan comes to the lost pages and says so.
  if (!directory_.env().HasBug(Bug::kCutTableIsShorter))
    size_ = std::max(size_.load(), inventory_.alone().end());
}

Error ForkFile::Corruption(BlockNumber block, std::string_view problem) const {
  return directory_.Corruption(PathOf(Raw(block) / segment_blocks_),
                               fmt::format("block {} {}", Raw(block), problem));
}

std::string ForkFile::PathOf(uint32_t segment) const {
  return SegmentPath({relation_.number, fork_, segment});
}

uint64_t ForkFile::OffsetOf(BlockNumber block) const {
  return uint64_t{Raw(block) % segment_blocks_} * kPageBytes;
}

uint32_t ForkFile::SegmentCount() {
  const LatchGuard guard(segments_latch_, LatchMode::kShared);
  return static_cast<uint32_t>(segments_.read().size());
}

ForkFile::Segment* ForkFile::Find(uint32_t number, IfMissing if_missing) {
  {
    const LatchGuard guard(segments_latch_, LatchMode::kShared);
    const auto& open = segments_.read();
    if (number < open.size() && open[number]) return open[number].get();
  }
  const LatchGuard guard(segments_latch_);
  auto& segments = segments_.write();
  if (number >= segments.size()) segments.resize(number + 1);
  if (!segments[number]) {
    auto segment = std::make_unique<Segment>();
    segment->file = directory_.OpenIfPresent(PathOf(number));
    if (!segment->file) {
      if (if_missing == IfMissing::kNull) return nullptr;
      segment->file = directory_.OpenOrCreate(PathOf(number));
      created_segment_ = true;
    }
    segments[number] = std::move(segment);
  }
  return segments[number].get();
}

void ForkFile::Read(BlockNumber block, MutableBytes page) {
  ENGINE_ASSERT(block < size());
  const Segment* segment = Find(Raw(block) / segment_blocks_, IfMissing::kNull);
  const size_t count = segment == nullptr ? 0 : segment->file->Read(OffsetOf(block), page);
  if (count == 0 && fork_ == Fork::kMain) directory_.env().Hit(Probe::kHoleRead);
  Zero(page.subspan(count));
}

const char* ForkFile::DamageOf(BlockNumber block, Bytes page) {
  if (!checksummed()) return nullptr;
  if (directory_.env().HasBug(Bug::kPagePlaceNotChecked) && block > BlockNumber{0} &&
      !IsNewPage(page) && IsSoundPage(PageAt(block - 1), page))
    return nullptr;
  if (!IsSoundPage(PageAt(block), page)) return "fails its checksum";
  if (IsNewPage(page) && directory_.env().HasBug(Bug::kLostPageIsUnused)) return nullptr;
  const LatchGuard guard(inventory_latch_, LatchMode::kShared);
  return inventory_.read().Contradiction(block, page);
}

void ForkFile::Write(BlockNumber block, Bytes page) {
  ENGINE_ASSERT(block < size());
  Segment* segment = Find(Raw(block) / segment_blocks_, IfMissing::kCreate);
  segment->file->Write(OffsetOf(block), page);
  // Only after the write: a checkpoint could serve an earlier request before the write happens.
  segment->sync_requested = true;
  if (!checksummed() || IsNewPage(page)) return;
  const LatchGuard guard(inventory_latch_);
  inventory_.write().Add(block, PageLsn(page));
}

void ForkFile::StoreInventory(Lsn redo, ByteBuffer& out) {
  const LatchGuard guard(inventory_latch_);
  inventory_.write().Store(relation_.number, fork_, redo, out);
}

void ForkFile::Create() { Find(0, IfMissing::kCreate); }

void ForkFile::Grow(BlockNumber first, uint32_t count) {
  Env& env = directory_.env();
  if (count > UINT32_MAX - Raw(first)) {
    throw Error(ErrorCode::kLimit, "\"{}\" cannot grow past 32 TiB", env.Locate(PathOf(0)));
  }
  const BlockNumber end = first + count;
  attempted_size_.write() = std::max(attempted_size_.read(), end);
  for (BlockNumber block = first; block < end;) {
    if (block != first) env.Hit(Probe::kSegmentBoundary);
    const uint32_t blocks = std::min(end - block, segment_blocks_ - Raw(block) % segment_blocks_);
    const uint64_t bytes = uint64_t{blocks} * kPageBytes;
    Segment* segment = Find(Raw(block) / segment_blocks_, IfMissing::kCreate);
    const bool large = blocks > kMaxZeroWriteBlocks;
    if (large && segment->file->TryAllocate(OffsetOf(block), bytes)) {
      env.Hit(Probe::kGrowByFallocate);
    } else {
      segment->file->WriteZeros(OffsetOf(block), bytes);
      env.Hit(large ? Probe::kFallocateUnsupported : Probe::kGrowByZeroWrites);
    }
    segment->sync_requested = true;
    block = block + blocks;
  }
  size_ = end;
}

void ForkFile::TrimFailedGrowth() {
  const LatchGuard guard(extension_latch_);
  if (attempted_size_.read() > size_.load() &&
      !directory_.env().HasBug(Bug::kFailedExtensionLeftovers)) {
    CutFiles(size_);
    attempted_size_.write() = size_;
  }
  directory_.env().Report({.kind = EventKind::kTrimmed, .page = PageAt(size_)});
}

void ForkFile::CutFiles(BlockNumber blocks) {
  if (blocks > BlockNumber{0} && blocks < size_.load() &&
      !directory_.env().HasBug(Bug::kTruncationIntoHole)) {
    // The new last block may lie in a hole that a crash left, where no file would mark the end.
    const Segment* last = Find(Raw(blocks - 1) / segment_blocks_, IfMissing::kCreate);
    const uint64_t length = OffsetOf(blocks - 1) + kPageBytes;
    if (last->file->Size() < length) last->file->Truncate(length);
  }
  // Emptied segments keep their names, so a truncation needs no directory sync. A failed extension
  // may have left blocks past the known size, so each file is asked for its own.
  for (uint32_t number = SegmentCount(); number-- > Raw(blocks) / segment_blocks_;) {
    const Segment* segment = Find(number, IfMissing::kNull);
    const uint64_t keep = number == Raw(blocks) / segment_blocks_ ? OffsetOf(blocks) : 0;
    if (segment != nullptr && segment->file->Size() > keep) segment->file->Truncate(keep);
  }
}

void ForkFile::Truncate(BlockNumber blocks) {
  CutFiles(blocks);
  size_ = std::min(size_.load(), blocks);
  {
    const LatchGuard guard(inventory_latch_);
    inventory_.write().CutAt(blocks);
  }
  directory_.env().Report(
      {.kind = EventKind::kTruncate, .page = PageAt(blocks), .count = Raw(size_.load())});
}

void ForkFile::RequestSync() {
  const LatchGuard guard(segments_latch_, LatchMode::kShared);
  for (const std::unique_ptr<Segment>& segment : segments_.read()) {
    if (segment) segment->sync_requested = true;
  }
}

void ForkFile::SyncRequested() {
  std::vector<const Segment*> requested;
  {
    const LatchGuard guard(segments_latch_, LatchMode::kShared);
    for (const std::unique_ptr<Segment>& segment : segments_.read()) {
      if (segment && segment->sync_requested.exchange(false)) requested.push_back(segment.get());
    }
  }
  // Guards against a power loss that takes pages whose WAL the checkpoint is about to give up.
  for (const Segment* segment : requested) segment->file->Sync("checkpoint-segment");
  directory_.env().statistics().Add(IoContext::kCheckpoint, IoCount::kFsyncs, requested.size());
}

void ForkFile::RemoveFiles() {
  for (uint32_t number = SegmentCount(); number-- > 0;) directory_.RemoveIfPresent(PathOf(number));
}

}  // namespace unplug::engine
