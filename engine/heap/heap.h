// One client's handle on a table's pages.
#pragma once

#include "engine/fsm/free_space_map.h"
#include "engine/heap/heap_page.h"
#include "engine/txn/transactions.h"
#include "engine/vm/visibility_map.h"

namespace unplug::engine {

// Where a row version lives. It stays there until no snapshot can see it.
struct RowId {
  BlockNumber block{};
  Slot slot = 0;
  friend auto operator<=>(const RowId&, const RowId&) = default;
};

// Cheap to make and copy. The client holds a lock on the table while it uses one.
class Heap {
 public:
  Heap(BufferClient& client, Transactions& transactions, Relation& relation)
      : client_(client), transactions_(transactions), relation_(relation) {}

  BufferClient& client() const { return client_; }
  Env& env() const { return client_.env(); }
  Transactions& transactions() const { return transactions_; }
  Relation& relation() const { return relation_; }
  ForkFile& file() const { return relation_.main(); }
  FreeSpaceMap free_space() const { return {client_, relation_}; }
  VisibilityMap visibility() const { return {client_, relation_}; }

  // Deletes a row that `txn` can see, and returns true; false if `txn` has deleted it already.
  // Throws kWriteConflict at once if another transaction has, or is doing so.
  bool Delete(Transaction& txn, RowId row) const;

  // Applies a change to an exclusively locked page, keeps the visibility map in step, and logs both
  // in one record.
  void Change(const Pin& pin, RecordType type, TxnId txn, Bytes data) const;

 private:
  BufferClient& client_;
  Transactions& transactions_;
  Relation& relation_;
};

}  // namespace unplug::engine
