#include "engine/wal/wal.h"

#include <algorithm>

#include "engine/format/file_names.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

constexpr size_t kMaxBacklogBytes = size_t{1} << 20;

}  // namespace

Wal::Wal(DataDirectory& directory, WalSegments& segments, const WalOptions& options,
         WalPosition end, std::vector<Lsn> crash_ends, uint32_t life)
    : directory_(directory),
      segments_(segments),
      options_(options),
      backlog_bytes_(std::min(options.buffer_bytes / 2, kMaxBacklogBytes)),
      crash_ends_(std::move(crash_ends)),
      life_(directory.env().HasBug(Bug::kRecoveryStampsNextLife)
                ? static_cast<uint32_t>(crash_ends_.size())
                : life),
      append_latch_(directory.env(), LatchRank::kWalAppend),
      position_(append_latch_, end),
      write_latch_(directory.env(), LatchRank::kWalWrite, WaitEvent::kWalWrite),
      tail_(write_latch_, Tail{.written = end.lsn, .marked = end.lsn}),
      end_(end.lsn),
      durable_(end.lsn),
      redo_(end.lsn),
      backlog_(directory.env()),
      growth_(directory.env()),
      flushed_(directory.env()),
      commit_gate_(directory.env()),
      truncation_gate_(directory.env()) {}

void Wal::MakeRoom() {
  directory_.halt().Check();
  segments_.PrepareUpTo(end() + kMaxRecordBytes + kFlushMarkBytes + 1);
}

bool Wal::NeedsImage(Fork fork, Lsn page_lsn) const {
  // Redo cannot apply a change to a page that a crash has torn, so the first change after the redo
  // point carries the whole page.
  return options_.page_images && !options_.physical_log && page_lsn <= redo_.load() &&
         !directory_.env().HasBug(fork == Fork::kVisibility ? Bug::kNoMapImage : Bug::kNoPageImage);
}

Lsn Wal::Append(WalRecord record, std::span<const Bytes> pages) {
  ENGINE_ASSERT(pages.size() == record.block_count);
  Statistics& statistics = directory_.env().statistics();
  Lsn end{};
  directory_.halt().Critical([&] {
    LatchGuard guard(append_latch_);
    // Decided under the latch, which also guards the redo point.
    for (size_t i = 0; i < pages.size(); ++i) {
      RecordBlock& block = record.blocks[i];
      if (block.content == BlockContent::kChange &&
          NeedsImage(block.page.fork, PageLsn(pages[i]))) {
        block.content = BlockContent::kImage;
      }
      if (block.content != BlockContent::kImage) continue;
      block.data = pages[i];
      statistics.Add(Activity::kWalImages);
    }
    WalPosition& position = position_.write();
    const Lsn start = position.lsn;
    position = EncodeRecord(record, position, appended_.write());
    end_ = end = position.lsn;
    is_shipped_.write() = false;
    const size_t waiting = appended_.read().size();
    // Once, or growing would copy the records again and again under the latch.
    if (waiting >= backlog_bytes_)
      appended_.write().reserve(options_.buffer_bytes + kMaxRecordBytes);
    if (record.type == RecordType::kCommit) {
      directory_.env().Report({.kind = EventKind::kCommitLogged, .txn = record.txn, .lsn = end});
    }
    guard.Release();
    statistics.Add(Activity::kWalRecords);
    statistics.Add(Activity::kWalBytes, end - start);

    if (segments_.SegmentOf(start) != segments_.SegmentOf(end - 1)) {
      directory_.env().Hit(Probe::kRecordSpansSegments);
    }
    if (checkpoint_due()) growth_.Notify();
    if (waiting >= options_.buffer_bytes) {
      WriteBehind();
    } else if (waiting >= backlog_bytes_ && waiting - (end - start) < backlog_bytes_) {
      backlog_.Notify();
    }
  });
  return end;
}

void Wal::WriteBehind() {
  const LatchGuard writer(write_latch_);
  directory_.halt().Critical([&] { WriteOut(); });
}

void Wal::AppendShipped(Bytes records, WalPosition end) {
  segments_.PrepareUpTo(end.lsn + 1);
  const LatchGuard guard(append_latch_);
  format::Append(appended_.write(), records);
  position_.write() = end;
  is_shipped_.write() = true;
  end_ = end.lsn;
  directory_.env().statistics().Add(Activity::kWalBytes, records.size());
}

Lsn Wal::shippable() const {
  const Env& env = directory_.env();
  // A standby cannot take back what it has replayed, so it gets nothing that a crash here can take.
  if (env.HasBug(Bug::kUnflushedWalShipped)) return std::max(durable(), written_.load());
  // That goes for the durable first half of a record too: recovery would write over it.
  if (env.HasBug(Bug::kPartialRecordOverwritten)) return std::max(durable(), synced_.load());
  return durable();
}

void Wal::CountTowardsCheckpoint(uint64_t bytes) {
  other_bytes_ += bytes;
  if (checkpoint_due()) growth_.Notify();
}

void Wal::Flush(Lsn lsn) {
  ENGINE_ASSERT(lsn <= end());
  if (lsn <= durable()) return;
  const LatchGuard writer(write_latch_);
  if (lsn <= durable()) {
    directory_.env().Hit(Probe::kGroupCommit);
    return;
  }
  // The engine stops before the latch is released, so that nobody writes on past a hole.
  directory_.halt().Critical([&] {
    WriteOut();
    // Guards against a power loss that takes an acknowledged commit, or a written page's record.
    if (tail_.read().segment) tail_.read().segment->Sync("wal-flush");
    durable_ = tail_.read().written;
  });
  directory_.env().statistics().Add(Activity::kWalSyncs);
  flushed_.Notify();
  ENGINE_ASSERT(lsn <= durable());
}

// A bad record that lies before what a mark claims is damage, and no torn end. The mark is made as
// late as this, since the records before it may have been appended during the last flush.
void Wal::AppendFlushMark() {
  const Lsn durable = durable_;
  if (is_shipped_.read() || appended_.read().empty() || durable == tail_.read().marked ||
      directory_.env().HasBug(Bug::kFlushNotMarked))
    return;
  position_.write() = EncodeRecord({.type = RecordType::kFlushMark, .body = BytesOf(durable)},
                                   position_.read(), appended_.write());
  end_ = position_.read().lsn;
  tail_.write().marked = durable;
  directory_.env().statistics().Add(Activity::kWalBytes, kFlushMarkBytes);
}

void Wal::WriteOut() {
  directory_.halt().Check();
  auto& [written, segment, writing, marked] = tail_.write();
  writing.clear();
  {
    const LatchGuard guard(append_latch_);
    AppendFlushMark();
    writing.swap(appended_.write());
  }
  // So the log never leads into a segment that is missing, wherever a crash ends it.
  segments_.PrepareUpTo(written + writing.size() + 1);
  for (Bytes rest = writing; !rest.empty();) {
    if (!segment) segment = directory_.Open(WalSegmentPath(segments_.SegmentOf(written)));
    const uint64_t offset = segments_.OffsetOf(written);
    const size_t count = std::min<uint64_t>(rest.size(), segments_.segment_bytes() - offset);
    directory_.env().Report(
        {.kind = EventKind::kWalWrite, .count = static_cast<uint32_t>(count), .lsn = written});
    segment->Write(offset, rest.first(count));
    // So that the disk works while a long load goes on.
    if (writing.size() >= backlog_bytes_) segment->StartWriteback(offset, count);
    rest = rest.subspan(count);
    written = written + count;
    if (segments_.OffsetOf(written) == 0) {
      // Later flushes sync only the next segment. Guards against a hole before what they cover.
      segment->Sync("wal-segment-end");
      segment.reset();
      synced_ = written;
      if (directory_.env().HasBug(Bug::kCheckpointInsideRecord)) durable_ = written;
    }
  }
  written_ = written;
}

WalPosition Wal::BeginCheckpoint(std::optional<WalPosition> replayed) {
  const LatchGuard guard(append_latch_);
  const WalPosition redo = replayed.value_or(position_.read());
  checkpointing_ = true;
  redo_ = redo.lsn;
  other_bytes_ = 0;
  return redo;
}

void Wal::FinishCheckpoint(Lsn redo) {
  checkpointing_ = false;
  life_ = static_cast<uint32_t>(crash_ends_.size());
  constexpr uint64_t kMaxSpareSegments = 16;
  const uint64_t spare = options_.checkpoint_bytes / segments_.segment_bytes() + 1;
  segments_.Recycle(redo, end(), std::min(spare, kMaxSpareSegments));
}

}  // namespace unplug::engine
