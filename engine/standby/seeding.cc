#include "engine/standby/seeding.h"

#include <algorithm>

#include "engine/buffer/buffer_client.h"
#include "engine/storage/checksum.h"
#include "engine/storage/control_file.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{256} << 10;

void SendCommitLog(DataDirectory& directory, const Control& control, SeedSink& sink) {
  const DiskFile file = directory.Open(kCommitLogFile);
  const uint64_t length = uint64_t{control.commit_log_pages} * kSectorBytes;
  ByteBuffer chunk;
  for (uint64_t offset = 0; offset < length; offset += chunk.size()) {
    chunk.resize(std::min(kChunkBytes, length - offset));
    file.Read(offset, chunk);
    sink.Put(kCommitLogFile, offset, chunk);
  }
}

void SendFork(BufferClient& client, ForkFile& file, SeedSink& sink) {
  const uint32_t segment_blocks = client.pool().geometry().segment_blocks;
  Ring ring(client.pool());
  PageBuffer page;
  for (BlockNumber block{0}, end = file.size(); block < end; ++block) {
    Pin pin = client.Read(file, block, &ring);
    pin.Lock(LatchMode::kShared);
    CopyInto(page, 0, pin.page());
    pin.Release();
    const PageId id = file.PageAt(block);
    // The standby counts its own crashes, from none.
    Store(page, offsetof(PageHeader, life), uint32_t{0});
    SealPage(id, page);
    sink.Put(SegmentPath({id.relation.number, id.fork, Raw(block) / segment_blocks}),
             uint64_t{Raw(block) % segment_blocks} * kPageBytes, page);
  }
}

// The sender names the files, and may not name any other.
bool IsSeedPath(const std::string& path) {
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  const std::optional<SegmentName> segment = ParseSegmentName(name);
  const std::optional<uint64_t> wal_segment = ParseWalSegmentName(name);
  return path == kCommitLogFile || (segment && path == SegmentPath(*segment)) ||
         (wal_segment && path == WalSegmentPath(*wal_segment));
}

}  // namespace

void SendSeed(DataDirectory& directory, RelationStore& store, BufferPool& pool,
              Checkpointer& checkpointer, SeedSink& sink) {
  const LatchGuard no_truncation(store.truncation_latch());
  checkpointer.RunThen([&](Control control) {
    SendCommitLog(directory, control, sink);
    BufferClient client(pool);
    for (const RelationPtr& relation : store.all()) {
      if (relation->persistence() == Persistence::kTemporary) continue;
      sink.Put(SegmentPath({relation->id().number, Fork::kMain, 0}), 0, {});
      for (const Fork fork : kForks) {
        if (relation->fork(fork).logged()) SendFork(client, relation->fork(fork), sink);
      }
    }

    Wal& wal = pool.wal();
    const Lsn end = wal.end();
    wal.Flush(end);
    directory.env().Report({.kind = EventKind::kWalShipped, .lsn = end});
    WalSegments& segments = wal.segments();
    sink.Put(WalSegmentPath(segments.SegmentOf(control.redo)), 0, {});
    for (Lsn from = control.redo; from < end;) {
      const ByteBuffer bytes = segments.Read(from, std::min(end, from + kChunkBytes));
      sink.Put(WalSegmentPath(segments.SegmentOf(from)), segments.OffsetOf(from), bytes);
      from = from + bytes.size();
    }
    control.wal_floor = end;
    sink.Finish(control);
  });
}

SeedWriter::SeedWriter(Env& env) : directory_(env) { BeginCreation(directory_); }

void SeedWriter::CloseFile() {
  // Guards against a power loss that keeps the control file without the copy that it vouches for.
  if (file_) std::exchange(file_, std::nullopt)->Sync("seed");
}

void SeedWriter::Put(const std::string& path, uint64_t offset, Bytes bytes) {
  if (path != path_) {
    if (!IsSeedPath(path))
      throw Error(ErrorCode::kProtocol, "the primary sent a file that no data directory has");
    CloseFile();
    file_ = directory_.OpenOrCreate(path);
    path_ = path;
  }
  file_->Write(offset, bytes);
}

void SeedWriter::Finish(const Control& control) {
  CloseFile();
  // Guards against one that takes the names of the WAL's segments.
  directory_.SyncDirectory(kWalDirectory, "seed-wal-directory");
  Control own = control;
  own.standby = own.physical_log = 1;
  own.shut_down = 0;
  // The pages were copied after the primary's was taken.
  own.inventory_file = 0;
  FinishCreation(directory_, own);
  directory_.env().Hit(Probe::kStandbySeeded);
}

}  // namespace unplug::engine
