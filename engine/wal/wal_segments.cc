#include "engine/wal/wal_segments.h"

#include <algorithm>

#include "engine/format/file_names.h"
#include "engine/format/wal_record.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kRewriteChunkBytes = uint64_t{1} << 20;

}  // namespace

WalSegments::Hold::Hold(WalSegments& segments, Lsn from) : segments_(segments), from_(from) {
  const LatchGuard guard(segments.latch_);
  if (segments.SegmentOf(from) < segments.oldest_.read()) {
    segments.directory_.env().Hit(Probe::kStandbyTooFarBehind);
    throw Error(ErrorCode::kWalGone,
                "the primary no longer has the WAL at {:#x}; start the standby anew in an empty "
                "directory, and raise the primary's wal_keep_size",
                Raw(from));
  }
  segments.holds_.write().push_back(this);
}

WalSegments::Hold::~Hold() {
  const LatchGuard guard(segments_.latch_);
  std::erase(segments_.holds_.write(), this);
}

ByteBuffer WalSegments::Read(Lsn from, Lsn to) {
  ByteBuffer bytes(std::min(to - from, segment_bytes_ - OffsetOf(from)));
  const std::string path = WalSegmentPath(SegmentOf(from));
  if (!bytes.empty() && directory_.Open(path).Read(OffsetOf(from), bytes) != bytes.size()) {
    throw directory_.Corruption(path, "it is cut short");
  }
  return bytes;
}

bool WalSegments::IsWhole(uint64_t segment) {
  const std::optional<DiskFile> file = directory_.OpenIfPresent(WalSegmentPath(segment));
  return file && file->Size() >= segment_bytes_;
}

void WalSegments::ProvideEnd(Lsn end) {
  const std::optional<DiskFile> file = directory_.OpenIfPresent(WalSegmentPath(SegmentOf(end)));
  if (!file) return Create(SegmentOf(end));
  const uint64_t length = file->Size();
  if (length >= segment_bytes_) return;
  file->WriteZeros(length, segment_bytes_ - length);
  // Guards against a power loss after which the segment would look as if it had been cut.
  file->Sync("startup-wal-length");
}

void WalSegments::Secure(Lsn redo, Lsn end) {
  // A segment is synced before anything goes into the next, so those before the start of the last
  // record are durable. Its end proves nothing: it may be zeros that were never written.
  const uint64_t longest =
      directory_.env().HasBug(Bug::kRecordEndsInUnwrittenZeros) ? 1 : kMaxRecordBytes;
  const Lsn unsure = end - std::min<uint64_t>(end - redo, longest);
  for (uint64_t segment = SegmentOf(unsure); end > redo && segment <= SegmentOf(end - 1); ++segment)
    Rewrite(segment, redo, end);
}

void WalSegments::DiscardTail(Lsn redo, Lsn end, bool shut_down) {
  const bool keep_tail = shut_down || directory_.env().HasBug(Bug::kStaleWalAccepted);
  const uint64_t needed_end = SegmentOf(end) + 1;
  if (!keep_tail) {
    const DiskFile file = directory_.Open(WalSegmentPath(SegmentOf(end)));
    // Whole records may have survived behind a torn one. New records must not lead up to them.
    file.WriteZeros(OffsetOf(end), segment_bytes_ - OffsetOf(end));
    // Guards against a power loss that keeps a torn record's start, and not the segments below.
    file.Sync("startup-wal-tail");
  }
  const std::vector<std::string> names = directory_.List(kWalDirectory);
  const auto exists = [&](uint64_t segment) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return ParseWalSegmentName(name) == segment; });
  };
  uint64_t& oldest = oldest_.alone() = SegmentOf(redo);
  while (oldest > FirstKept(redo) && exists(oldest - 1)) --oldest;
  first_missing_ = needed_end;
  for (const std::string& name : names) {
    const std::optional<uint64_t> segment = ParseWalSegmentName(name);
    if (!segment) continue;
    if (keep_tail && *segment == first_missing_ && IsWhole(*segment)) {
      ++first_missing_;
    } else if (*segment >= needed_end || *segment < oldest) {
      directory_.RemoveIfPresent(WalSegmentPath(*segment));
    }
  }
  // Guards against a power loss that takes a segment which a killed process had just renamed, or
  // brings back one that holds records from past the end.
  if (!directory_.env().HasBug(Bug::kNoSyncAfterKill)) {
    directory_.SyncDirectory(kWalDirectory, "startup-wal-directory");
  }
}

void WalSegments::Rewrite(uint64_t segment, Lsn redo, Lsn end) {
  const Env& env = directory_.env();
  // After a kill the records may be only in the page cache, and after a failed fsync they are there
  // marked clean, where no sync alone would write them.
  if (env.HasBug(Bug::kNoSyncAfterKill)) return;
  const DiskFile file = directory_.Open(WalSegmentPath(segment));
  const uint64_t first = segment == SegmentOf(redo) ? OffsetOf(redo) : 0;
  const uint64_t last = segment == SegmentOf(end) ? OffsetOf(end) : segment_bytes_;
  ByteBuffer chunk;
  for (uint64_t offset = first; offset < last; offset += chunk.size()) {
    chunk.resize(std::min(kRewriteChunkBytes, last - offset));
    if (file.Read(offset, chunk) != chunk.size())
      directory_.Refuse(directory_.Corruption(WalSegmentPath(segment), "it is cut short"));
    file.Write(offset, chunk);
  }
  file.Sync("startup-wal");
}

void WalSegments::Create(uint64_t segment) {
  const DiskFile file = directory_.OpenOrCreate(kNewWalSegment);
  file.WriteZeros(0, segment_bytes_);
  // Guards against a power loss after which the segment would look as if it had been cut, and
  // spares its first commit the wait for its zeros.
  file.Sync("new-wal-segment");
  directory_.RenameDurably(kWalDirectory, kNewWalSegment, WalSegmentPath(segment),
                           "new-wal-segment-name");
}

void WalSegments::PrepareUpTo(Lsn end) {
  const uint64_t last = SegmentOf(end - 1);
  if (last < first_missing_.load()) return;
  const LatchGuard guard(latch_);
  for (; first_missing_.load() <= last; ++first_missing_) Create(first_missing_);
}

void WalSegments::Recycle(Lsn redo, Lsn end, uint64_t spare) {
  const LatchGuard guard(latch_);
  uint64_t first_kept = FirstKept(redo);
  for (const Hold* hold : holds_.read()) first_kept = std::min(first_kept, SegmentOf(hold->from_));
  for (uint64_t& oldest = oldest_.write(); oldest < first_kept; ++oldest) {
    if (first_missing_.load() > SegmentOf(end) + spare || !IsWhole(oldest)) {
      directory_.RemoveIfPresent(WalSegmentPath(oldest));
      continue;
    }
    // The old records stay, but each one's CRC covers a position that they no longer have.
    directory_.RenameDurably(kWalDirectory, WalSegmentPath(oldest), WalSegmentPath(first_missing_),
                             "recycled-wal-segment-name");
    ++first_missing_;
    directory_.env().Hit(Probe::kWalSegmentRecycled);
  }
}

}  // namespace unplug::engine
