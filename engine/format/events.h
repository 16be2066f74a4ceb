// What the engine tells an observer about its work.
#pragma once

#include "engine/format/ids.h"

namespace unplug::format {

enum class EventKind : uint8_t {
  kPin,              // buffer
  kUnpin,            // buffer
  kLock,             // any latch or table lock
  kUnlock,           // the same
  kContentLock,      // buffer: the task has just got its content lock
  kIoStart,          // buffer
  kIoEnd,            // buffer
  kValid,            // buffer, page: the buffer now holds the page
  kEvict,            // buffer
  kTuplesMoved,      // buffer
  kExtend,           // page, count: these blocks are handed out
  kTruncate,         // page: the first block that is gone; count: the blocks that are left
  kTrimmed,          // page: the first block past the end, of which no file holds anything now
  kFreeSpaceSearch,  // count: the map pages that one search visited
  kFreeSpaceUsed,    // page: an inserter goes to this block on the map's word
  kRelationDropped,  // page.relation
  kSnapshot,         // the calling task takes its transaction's snapshot
  kCommitLogged,     // txn, lsn: the end of the commit record
  kCommitVisible,    // txn
  kCommitHint,       // txn
  kWalShipped,       // lsn: a standby gets the WAL up to here
  kRedoStart,        // lsn: the redo point
  kRedo,             // lsn: a record's end; txn; count: its RecordType
  kRedoPage,         // page: changed by that record
  kRedoEnd,          // lsn: the end of the WAL
};

struct Event {
  EventKind kind{};
  BufferId buffer{};
  PageId page{};
  uint32_t count = 0;
  TxnId txn{};
  Lsn lsn{};
};

}  // namespace unplug::format
