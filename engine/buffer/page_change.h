// The one recipe for changing logged pages.
#pragma once

#include "engine/buffer/buffer_client.h"

namespace unplug::engine {

// 1. Pin and exclusively lock the pages, and do all else that can fail.
// 2. Construct a PageChange, and Add each page before changing it. From here on a failure stops the
//    engine, because memory is ahead of the log.
// 3. Change the pages.
// 4. Call Log, with the locks still held.
class PageChange {
 public:
  // Begins a change. Can still fail cleanly, on a full disk. If `file` is not logged, neither is
  // the change.
  PageChange(BufferPool& pool, const ForkFile& file, RecordType type, TxnId txn);
  PageChange(const PageChange&) = delete;
  PageChange& operator=(const PageChange&) = delete;
  ~PageChange();

  // Marks the page dirty, ahead of the record, so that a checkpoint that passes the record also
  // writes the page. Returns the buffer for the data that redo needs.
  ByteBuffer& Add(const Pin& pin);
  // Does the same for a page that is logged as an image.
  void AddWhole(const Pin& pin);

  // Appends the record, stamps its end on the pages, and returns it.
  Lsn Log(Bytes body = {});

 private:
  BufferPool& pool_;
  const bool needs_record_;
  WalRecord record_;
  std::array<MutableBytes, kMaxRecordBlocks> pages_;
  std::array<ByteBuffer, kMaxRecordBlocks> data_;
  bool logged_ = false;
};

// For a page whose hints are about to change: marks it dirty, and logs an image if a torn write
// would otherwise have none to repair it. Returns false, with nothing done, if there is no room.
bool PrepareForHints(BufferPool& pool, const Pin& pin);

}  // namespace unplug::engine
