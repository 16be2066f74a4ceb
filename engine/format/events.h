// What the engine tells an observer about its work.
#pragma once

#include "engine/format/bytes.h"
#include "engine/format/ids.h"

namespace unplug::format {

enum class EventKind : uint8_t {
  kPin,                 // buffer
  kUnpin,               // buffer
  kLatchTaken,          // count: its LatchRank; the task would have waited for it
  kLatchTried,          // the same, for one that it would have done without
  kLatchReleased,       // count: its LatchRank
  kTableLocked,         // bytes: the lock's name; count: 0 shared, 1 for vacuum, 2 exclusive
  kTableLockWanted,     // the same, as the task joins the queue
  kDeadlock,            // the task is told that it has closed a cycle of waits
  kTableLocksReleased,  // all of the task's
  kContentLock,         // buffer, bytes: the task has just got the page's lock
  kContentUnlock,       // buffer, bytes; count: 1 if the lock was exclusive and the page is dirty
  kIoStart,             // buffer, page; count: 1 for a temporary table
  kIoEnd,               // buffer
  kValid,               // buffer, page, bytes: it now holds the page; count: 1 if that is locked
  kEvict,               // buffer
  kChangesDropped,      // page: its buffer is given up, with changes that the WAL has and its file
                        // lacks
  kTuplesMoved,         // buffer
  kExtend,              // page, count: these blocks are handed out
  kTruncate,            // page: the first block that is gone; count: the blocks that are left
  kTrimmed,             // page: the first block past the end, of which no file holds anything now
  kFreeSpaceSearch,     // count: the map pages that one search visited
  kFreeSpaceUsed,       // page: an inserter goes to this block on the map's word
  kRelationDropped,     // page.relation
  kSnapshot,            // the calling task takes its transaction's snapshot
  kSnapshotEnd,         // and gives it up
  kSeenByAll,           // txn: the task relies on every snapshot having this commit
  kIndexPageDeleted,    // page
  kIndexPageReused,     // page
  kCommitLogged,        // txn, lsn: the end of the commit record
  kCommitVisible,       // txn
  kCommitHint,          // txn
  kWalWrite,            // lsn, count: so many bytes of new records are about to be written there
  kWalShipped,          // lsn: a standby gets the WAL up to here
  kRedoStart,           // lsn: the redo point
  kRedo,                // lsn: a record's end; txn; count: its RecordType
  kRedoPage,            // page, lsn: changed by that record
  kRedoEnd,             // lsn: the end of the WAL
  kHalt,                // the engine stops itself
};

struct Event {
  EventKind kind{};
  BufferId buffer{};
  PageId page{};
  uint32_t count = 0;
  TxnId txn{};
  Lsn lsn{};
  Bytes bytes;  // valid only while the observer is called
};

}  // namespace unplug::format
