// All that one client needs to reach a relation's pages.
#pragma once

#include "engine/buffer/session_buffers.h"
#include "engine/heap/heap.h"
#include "engine/index/btree.h"

namespace unplug::engine {

struct Access {
  Env& env() const { return buffers.shared().env(); }
  Heap HeapOf(Relation& relation) const { return {buffers.For(relation), transactions, relation}; }
  Btree TreeOf(Relation& relation) const {
    return {buffers.For(relation), transactions, relation, index_fanout};
  }

  SessionBuffers& buffers;
  Transactions& transactions;
  Transaction& txn;
  uint32_t index_fanout;
};

}  // namespace unplug::engine
