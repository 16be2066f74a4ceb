#include "engine/table/index_entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/heap/tuple_visibility.h"

namespace unplug::engine {
namespace {

using Presence = TupleJudge::Presence;

struct Entry {
  std::string key;  // without the row's place
  RowId id;
  bool must_be_unique;
};

Entry EntryFor(const Index& index, const Row& row, RowId id) {
  Entry entry{{}, id, index.unique()};
  for (const size_t column : index.columns) {
    AppendKey(row[column], entry.key);
    if (row[column].is_null()) entry.must_be_unique = false;
  }
  return entry;
}

Row DecodeTuple(const Table& table, const Pin& pin, Slot slot) {
  Row row;
  if (!DecodeRow(table.schema, HeapPage(pin.page()).RowBytes(slot), row)) {
    throw pin.Corruption("holds a row that does not match the table's columns");
  }
  return row;
}

Error DuplicateKey(const Table& table, const Index& index, const Row& row) {
  std::vector<std::string> parts;
  parts.reserve(index.columns.size());
  for (const size_t column : index.columns) {
    const Value& value = row[column];
    parts.push_back(value.kind == Value::Kind::kText
                        ? fmt::format("{} = '{}'", table.schema[column].name, value.text)
                        : fmt::format("{} = {}", table.schema[column].name, value.integer));
  }
  return {ErrorCode::kDuplicateKey, "duplicate key value violates unique constraint \"{}\": {}",
          index.name, fmt::join(parts, ", ")};
}

void CheckUnique(const Access& access, const Table& table, const Index& index, const Entry& entry) {
  std::vector<RowId> others;
  for (KeyRange range{entry.key, entry.key};
       access.TreeOf(*index.relation).ReadLeaf(range, others);) {
  }
  const Heap heap = access.HeapOf(*table.relation);
  TupleJudge judge(heap.env(), access.transactions);
  for (const RowId other : others) {
    if (other == entry.id) continue;
    Pin pin = heap.client().Read(heap.file(), other.block);
    pin.Lock(LatchMode::kShared);
    const HeapPage page(pin.page());
    if (!page.HasTuple(other.slot)) continue;
    const Presence presence = judge.PresenceOf(page.Header(other.slot), access.txn.id);
    if (presence < Presence::kInDoubt) continue;
    // Vacuum may have given the place to another row since the leaf was read.
    const Row row = DecodeTuple(table, pin, other.slot);
    if (EntryFor(index, row, other).key != entry.key) continue;
    heap.env().Hit(presence == Presence::kLive ? Probe::kDuplicateKey : Probe::kKeyInDoubt);
    if (presence == Presence::kLive) throw DuplicateKey(table, index, row);
    throw Error(ErrorCode::kWriteConflict,
                "could not serialize access: another transaction is writing the same key of "
                "\"{}\"; retry the transaction",
                index.name);
  }
}

void Add(const Access& access, const Table& table, const Index& index, const Entry& entry) {
  if (entry.key.size() > kMaxKeyBytes) {
    throw Error(ErrorCode::kKeyTooLong,
                "the key for index \"{}\" takes {} bytes, and the limit is {}", index.name,
                entry.key.size(), kMaxKeyBytes);
  }
  // Of two clients that look first, neither need see the other.
  const bool looks_first = access.env().HasBug(Bug::kUniqueCheckFirst);
  if (looks_first && entry.must_be_unique) CheckUnique(access, table, index, entry);
  access.TreeOf(*index.relation).Insert(WithRowId(entry.key, entry.id));
  if (!looks_first && entry.must_be_unique) CheckUnique(access, table, index, entry);
}

}  // namespace

void AddIndexEntries(const Access& access, const Table& table, const Row& row, RowId id) {
  for (const Index& index : table.indexes) Add(access, table, index, EntryFor(index, row, id));
}

void BuildIndex(const Access& access, const Table& table, const Index& index) {
  const Heap heap = access.HeapOf(*table.relation);
  TupleJudge judge(heap.env(), access.transactions);
  const TxnId horizon = access.transactions.Horizon();
  Ring ring(heap.client().pool());
  std::vector<Entry> entries;
  for (BlockNumber block{0}, end = heap.file().size(); block < end; ++block) {
    Pin pin = heap.client().Read(heap.file(), block, &ring);
    pin.Lock(LatchMode::kShared);
    const HeapPage page(pin.page());
    entries.clear();
    for (Slot slot = 0; slot < page.slot_count(); ++slot) {
      if (!page.HasTuple(slot) ||
          judge.FateOf(page.Header(slot), horizon) == TupleJudge::Fate::kDead)
        continue;
      Entry& entry =
          entries.emplace_back(EntryFor(index, DecodeTuple(table, pin, slot), {block, slot}));
      if (judge.PresenceOf(page.Header(slot), access.txn.id) == Presence::kGone)
        entry.must_be_unique = false;
    }
    pin.Release();
    for (const Entry& entry : entries) Add(access, table, index, entry);
  }
}

}  // namespace unplug::engine
