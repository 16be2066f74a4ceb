#include "engine/table/block_copy.h"

#include <algorithm>

#include "engine/heap/heap_page.h"
#include "engine/heap/heap_scan.h"

namespace unplug::engine {

uint64_t CopyBlocks(const Access& access, const Table& from, const Table& to) {
  const Heap target = access.HeapOf(*to.relation);
  BufferClient& client = target.client();
  Ring ring(client.pool(), IoContext::kBulkWrite);
  HeapScan scan(access.HeapOf(*from.relation), from.schema, access.txn, access.txn.BeginCommand(),
                HeapScan::Hints::kLeave);
  const BlockNumber size = from.relation->main().size();
  const TupleHeader header{.xmin = access.txn.id, .cmin = access.txn.command};
  uint64_t rows = 0;
  for (bool more = scan.Next(); more;) {
    const BlockNumber block = scan.row_id().block;
    InsertRecord record;
    for (Slot slot = 0; more && scan.row_id().block == block; more = scan.Next(), ++slot, ++rows) {
      record.Add(slot, header, scan.row_bytes());
    }
    for (BlockNumber end = target.file().size(); end <= block; end = target.file().size()) {
      const uint32_t added = client.ExtendBy(target.file(), size - end, &ring).count;
      target.free_space().RecordRange(end, added, HeapPage::kEmptyFreeBytes);
    }
    Pin pin = client.Read(target.file(), block, &ring);
    pin.Lock(LatchMode::kExclusive);
    target.Change(pin, RecordType::kInsert, access.txn.id, record.data());
    const size_t free_bytes = HeapPage(pin.page()).free_bytes();
    pin.Release();
    target.free_space().Record(block, free_bytes);
    access.env().Hit(Probe::kBlockCopied);
  }
  return rows;
}

}  // namespace unplug::engine
