// Each planted bug switches off one safeguard, to measure whether the search can see the
// bug that it guards against. Only a simulated Env ever has one on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace unplug::engine {

#define UNPLUG_BUGS(BUG)                                                                           \
  BUG(kCommitBeforeFlush, "commit-before-flush", "a commit is acknowledged with its WAL unsynced") \
  BUG(kPageBeforeWal, "page-before-wal", "a page is written ahead of the WAL that covers it")      \
  BUG(kNoPageImage, "no-page-image", "no image is logged to mend a torn table or index")           \
  BUG(kTruncateOverlapsCheckpoint, "truncate-overlaps-checkpoint",                                 \
      "a checkpoint ends while a truncation is half done")                                         \
  BUG(kTruncateSyncMissed, "truncate-sync-missed",                                                 \
      "a truncation asks for its fsync too late for the checkpoint")                               \
  BUG(kTruncateFailsAfterDrop, "truncate-fails-after-drop",                                        \
      "work goes on after a truncation failed with its buffers gone")                              \
  BUG(kMapTruncationLost, "map-truncation-lost",                                                   \
      "the trimmed end of the visibility map never reaches the disk")                              \
  BUG(kFsmPastEnd, "fsm-past-end",                                                                 \
      "a block from the free space map is not checked against the table's size")                   \
  BUG(kFsmWalksOffPage, "fsm-walks-off-page", "a search believes a torn free space page")          \
  BUG(kRedoPastEnd, "redo-past-end", "redo asks for a cleanup lock on a block that was truncated") \
  BUG(kExtendUnmapped, "extend-unmapped", "a file grows before its new buffers are mapped")        \
  BUG(kExtendStaleSize, "extend-stale-size", "an extension uses the size from before its lock")    \
  BUG(kExtendRacesVacuum, "extend-races-vacuum",                                                   \
      "a new page is open to vacuum and others before its extender locks it")                      \
  BUG(kFailedExtendLeaksIo, "failed-extend-leaks-io",                                              \
      "a failed extension leaves its I/O marked as in progress")                                   \
  BUG(kPruneWhilePinned, "prune-while-pinned", "pruning moves tuples under another client's pin")  \
  BUG(kFsyncRetried, "fsync-retried",                                                              \
      "a failed fsync is tried again, and the second answer believed")                             \
  BUG(kRenameNotDurable, "rename-not-durable", "no directory sync follows a rename")               \
  BUG(kNoSyncAfterKill, "no-sync-after-kill", "start-up takes the page cache for the disk")        \
  BUG(kCommitRacesCheckpoint, "commit-races-checkpoint",                                           \
      "a checkpoint passes a commit that the commit log lacks")                                    \
  BUG(kStaleWalAccepted, "stale-wal-accepted",                                                     \
      "records left from before a crash are replayed after the next one")                          \
  BUG(kFileNumberReused, "file-number-reused",                                                     \
      "a dropped table's file name is taken before the next checkpoint")                           \
  BUG(kVmClearedLate, "vm-cleared-late",                                                           \
      "a visibility bit is cleared outside the heap change's record")                              \
  BUG(kSignOnlyInteger, "sign-only-integer", "COPY reads a lone sign as an integer")               \
  BUG(kBulkStateCrossesPartitions, "bulk-state-crosses-partitions",                                \
      "COPY takes its spare pages along to the next partition")                                    \
  BUG(kPinCrossesPartitions, "pin-crosses-partitions",                                             \
      "COPY fills its pinned page with the next partition's rows")                                 \
  BUG(kInitForkNotSynced, "init-fork-not-synced",                                                  \
      "a checkpoint skips the init fork with the rest of an unlogged table")                       \
  BUG(kInitForkNotLogged, "init-fork-not-logged",                                                  \
      "no record tells redo or a standby of an init fork")                                         \
  BUG(kSplitNeverFinished, "split-never-finished",                                                 \
      "nobody gives an interrupted split its parent link")                                         \
  BUG(kDeletedLeafLinked, "deleted-leaf-linked",                                                   \
      "a deleted leaf's left sibling still links to it")                                           \
  BUG(kUnflushedWalShipped, "unflushed-wal-shipped",                                               \
      "a standby gets WAL that its primary can still lose")                                        \
  BUG(kPartialRecordOverwritten, "partial-record-overwritten",                                     \
      "a standby gets half a record, which its primary's recovery would overwrite")                \
  BUG(kImageRestoreRacesReader, "image-restore-races-reader",                                      \
      "a standby's reader sees a page before redo has filled it")                                  \
  BUG(kPageBeforePhysicalLog, "page-before-physical-log",                                          \
      "a page is written ahead of its before-image")                                               \
  BUG(kWalDamageEndsLog, "wal-damage-ends-log", "any bad record is taken for the WAL's torn end")  \
  BUG(kFlushNotMarked, "flush-not-marked", "the WAL never says how far it was durable")            \
  BUG(kCutWalEndsLog, "cut-wal-ends-log", "the WAL ends where a segment is cut or missing")        \
  BUG(kCutTableIsShorter, "cut-table-is-shorter", "a table ends where its file has been cut")      \
  BUG(kLostPageIsUnused, "lost-page-is-unused",                                                    \
      "a page that reads as zeros is taken for an unused one")                                     \
  BUG(kInventoryOutlivesTruncation, "inventory-outlives-truncation",                               \
      "recovery looks for pages that a logged truncation has removed")                             \
  BUG(kCommitsNotCounted, "commits-not-counted",                                                   \
      "the commit log may hold a commit whose records the WAL has lost")                           \
  BUG(kSegmentBeforeControlName, "segment-before-control-name",                                    \
      "start-up makes a segment before a new control file's name is durable")                      \
  BUG(kPagePlaceNotChecked, "page-place-not-checked", "a page passes for its neighbour")           \
  BUG(kCheckpointInsideRecord, "checkpoint-inside-record",                                         \
      "the sync at a segment's end counts half a record as durable")                               \
  BUG(kFailedExtensionLeftovers, "failed-extension-leftovers",                                     \
      "vacuum leaves the blocks of a failed extension past the table's end")                       \
  BUG(kTruncationIntoHole, "truncation-into-hole",                                                 \
      "a truncation into a hole leaves the files shorter than the table")                          \
  BUG(kRecordEndsInUnwrittenZeros, "record-ends-in-unwritten-zeros",                               \
      "start-up syncs only the segment in which the last record ends")                             \
  BUG(kLopsidedSplits, "lopsided-splits", "a split makes no room for the entry that caused it")    \
  BUG(kUniqueCheckFirst, "unique-check-first", "a unique key is looked for before it is inserted") \
  BUG(kNoMapImage, "no-map-image", "a page of the visibility map gets no image in the WAL")        \
  BUG(kTornPageRead, "torn-page-read", "redo reads a torn page that an image is about to replace") \
  BUG(kRecoveryStampsNextLife, "recovery-stamps-next-life",                                        \
      "a page from a recovery that crashed passes for one of the next life")                       \
  BUG(kInventoryAheadOfRedo, "inventory-ahead-of-redo",                                            \
      "a page that redo has taken back to an image is refused as too old")                         \
  BUG(kRedoReadsCutPage, "redo-reads-cut-page",                                                    \
      "redo reads a page that is cut off later, and that no physical log mends")                   \
  BUG(kReplayedTruncationFails, "replayed-truncation-fails",                                       \
      "a standby goes on after a truncation failed with its buffers gone")

#define UNPLUG_BUG_ID(id, name, description) id,
enum class Bug : uint8_t { kNone, UNPLUG_BUGS(UNPLUG_BUG_ID) };
#undef UNPLUG_BUG_ID

struct PlantedBug {
  Bug bug;
  std::string_view name;
  std::string_view description;
};

#define UNPLUG_PLANTED_BUG(id, name, description) PlantedBug{Bug::id, name, description},
inline constexpr std::array kPlantedBugs = {UNPLUG_BUGS(UNPLUG_PLANTED_BUG)};
#undef UNPLUG_PLANTED_BUG

}  // namespace unplug::engine
