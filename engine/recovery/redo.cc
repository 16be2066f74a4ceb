#include "engine/recovery/redo.h"

#include <algorithm>
#include <set>

#include "engine/heap/heap.h"
#include "engine/storage/checksum.h"
#include "engine/vacuum/truncation.h"
#include "engine/wal/wal_reader.h"

namespace unplug::engine {
namespace {

class Replayer {
 public:
  Replayer(WalReader& reader, RelationStore& store, BufferPool& pool, Transactions& transactions)
      : reader_(reader), store_(store), client_(pool), transactions_(transactions) {}

  void Replay(const WalRecord& record) {
    client_.env().Report(
        {.kind = EventKind::kRedo, .count = Raw(record.type), .txn = record.txn, .lsn = lsn()});
    transactions_.NoteReplayed(record.txn);
    for (size_t i = 0; i < record.block_count; ++i) ReplayBlock(record, record.blocks[i]);
    if (record.type == RecordType::kCommit) {
      transactions_.commit_log().SetCommitted(record.txn, lsn());
    } else if (record.type == RecordType::kCreate) {
      store_.Open(Body<RelationId>(record))->main().Create();
    } else if (record.type == RecordType::kTruncate) {
      ReplayTruncation(Body<Truncation>(record));
    }
  }

  void CheckNothingIsMissing() {
    if (missing_.empty()) return;
    const PageId& page = *missing_.begin();
    throw store_.Open(page.relation)->fork(page.fork).Corruption(page.block, "is missing");
  }

 private:
  Lsn lsn() const { return reader_.position().lsn; }

  template <typename T>
  T Body(const WalRecord& record) const {
    if (record.body.size() != sizeof(T)) throw reader_.Corruption("a record is malformed");
    return Load<T>(record.body);
  }

  Pin Lock(ForkFile& file, const WalRecord& record, const RecordBlock& block) {
    Env& env = client_.env();
    const bool cleanup = record.type == RecordType::kPrune;
    // The crash may have taken an extension, or kept a truncation that comes later in the log.
    if (block.page.block >= file.size() && !(cleanup && env.HasBug(Bug::kRedoPastEnd))) {
      env.Hit(Probe::kRedoExtends);
      client_.ExtendTo(file, block.page.block + 1);
    }
    // What the disk holds may be torn, and is not needed.
    if (block.content != BlockContent::kChange)
      return client_.ReadForOverwrite(file, block.page.block);
    Pin pin = client_.Read(file, block.page.block);
    cleanup ? pin.LockForCleanup() : pin.Lock(LatchMode::kExclusive);
    return pin;
  }

  bool Apply(const WalRecord& record, const RecordBlock& block, MutableBytes page) const {
    if (block.content == BlockContent::kImage)
      return RestoreImage(block.data, page) && HasSoundLayout(block.page.fork, page);
    if (block.content == BlockContent::kFirstChange) Zero(page);
    if (block.page.fork == Fork::kMain)
      return HeapPage(page).Apply(record.type, record.txn, block.data);
    return VisibilityMap::Apply(client_.pool().geometry(), block.data, page);
  }

  void ReplayBlock(const WalRecord& record, const RecordBlock& block) {
    const RelationPtr relation = store_.Open(block.page.relation);
    Pin pin = Lock(relation->fork(block.page.fork), record, block);
    // Even a page that is current: after a failed fsync it may be so only in the page cache.
    pin.MarkDirty();
    if (block.content == BlockContent::kChange && IsNewPage(pin.page())) {
      client_.env().Hit(Probe::kRedoMissingPage);
      missing_.insert(block.page);
    } else if (block.content == BlockContent::kChange && PageLsn(pin.page()) >= lsn()) {
      client_.env().Hit(Probe::kRedoSkipsCurrentPage);
    } else {
      if (!Apply(record, block, pin.page())) throw pin.Corruption("does not match its WAL record");
      SetPageLsn(pin.page(), lsn());
      client_.env().Report({.kind = EventKind::kRedoPage, .page = block.page});
    }
    const bool changes_space =
        record.type == RecordType::kInsert || record.type == RecordType::kFreeSlots;
    if (block.page.fork != Fork::kMain || !changes_space) return;
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    pin.Release();
    RecordFreeSpace(*relation, block.page.block, free_bytes);
  }

  void RecordFreeSpace(Relation& relation, BlockNumber block, size_t free_bytes) {
    try {
      FreeSpaceMap(client_, relation).Record(block, free_bytes);
    } catch (const Error& error) {
      // The map is a hint, and no reason to keep a database on a full disk closed.
      if (error.code() != ErrorCode::kDiskFull) throw;
    }
  }

  void ReplayTruncation(const Truncation& truncation) {
    RedoTruncation(client_.pool(), *store_.Open(truncation.relation), truncation.blocks);
    const BlockNumber map_blocks =
        VisibilityMap::SizeFor(client_.pool().geometry(), truncation.blocks);
    std::erase_if(missing_, [&](const PageId& page) {
      return page.relation == truncation.relation &&
             page.block >= (page.fork == Fork::kMain ? truncation.blocks : map_blocks);
    });
  }

  WalReader& reader_;
  RelationStore& store_;
  BufferClient client_;
  Transactions& transactions_;
  // Pages that a record needed and the disk lacks. Only a later truncation excuses that.
  std::set<PageId> missing_;
};

}  // namespace

void Redo(DataDirectory& directory, const Control& control, RelationStore& store, BufferPool& pool,
          Transactions& transactions) {
  WalReader reader(directory, control.geometry.wal_segment_bytes,
                   {control.redo, control.redo_previous_crc});
  Replayer replayer(reader, store, pool, transactions);
  directory.env().Report({.kind = EventKind::kRedoStart, .lsn = control.redo});
  while (reader.position().lsn < pool.wal().end()) {
    const std::optional<WalRecord> record = reader.Next();
    if (!record) throw reader.Corruption("the WAL changed while it was being replayed");
    replayer.Replay(*record);
  }
  directory.env().Report({.kind = EventKind::kRedoEnd, .lsn = reader.position().lsn});
  replayer.CheckNothingIsMissing();
}

}  // namespace unplug::engine
