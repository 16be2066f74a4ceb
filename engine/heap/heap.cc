#include "engine/heap/heap.h"

#include "engine/heap/tuple_visibility.h"

namespace unplug::engine {

bool Heap::Delete(Transaction& txn, RowId row) const {
  transactions_.EnsureId(txn);
  Pin pin = client_.Read(file(), row.block);
  pin.Lock(LatchMode::kExclusive);
  const HeapPage page(pin.page());
  ENGINE_ASSERT(page.HasTuple(row.slot));
  const TupleHeader header = page.Header(row.slot);
  if (header.xmax == txn.id) return false;
  if (TupleJudge(env(), transactions_).HasDeleter(header)) {
    env().Hit(Probe::kWriteConflict);
    throw Error(ErrorCode::kWriteConflict,
                "could not serialize access due to concurrent update; retry the transaction");
  }
  Change(pin, RecordType::kDelete, txn.id, BytesOf(DeletedTuple{txn.command, row.slot}));
  return true;
}

void Heap::Change(const Pin& pin, RecordType type, TxnId txn, Bytes data) const {
  HeapPage page(pin.page());
  const bool sets = type == RecordType::kAllVisible;
  const bool clears =
      page.all_visible() && (type == RecordType::kInsert || type == RecordType::kDelete);
  VisibilityMap map = visibility();
  const Pin map_page = sets || clears ? map.Lock(pin.block()) : Pin();

  PageChange change(client_.pool(), file(), type, txn);
  Append(change.Add(pin), data);
  const bool applied = page.Apply(type, txn, data);
  ENGINE_ASSERT(applied);
  if (sets) map.Set(change, map_page, pin.block());
  if (clears) map.Clear(change, map_page, pin.block());
  if (type == RecordType::kPrune)
    env().Report({.kind = EventKind::kTuplesMoved, .buffer = pin.buffer().id()});
  change.Log();
}

}  // namespace unplug::engine
