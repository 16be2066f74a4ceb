// Rare paths that a good campaign must reach now and then.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace unplug::format {

#define UNPLUG_ENGINE_PROBES(PROBE)                                  \
  PROBE(kConcurrentExtension, "two-clients-extend-at-once")          \
  PROBE(kWaiterEnlargesExtension, "waiter-enlarges-extension")       \
  PROBE(kGrowByFallocate, "file-grown-by-fallocate")                 \
  PROBE(kGrowByZeroWrites, "file-grown-by-zero-writes")              \
  PROBE(kFallocateUnsupported, "fallocate-unsupported")              \
  PROBE(kSegmentBoundary, "extension-crosses-segment")               \
  PROBE(kExtensionRetried, "failed-extension-retried")               \
  PROBE(kExtensionOvertaken, "extend-to-overtaken")                  \
  PROBE(kPinLimit, "pin-limit-caps-extension")                       \
  PROBE(kDirtyVictim, "dirty-victim")                                \
  PROBE(kVictimTakenBack, "victim-pinned-again")                     \
  PROBE(kRingReuse, "ring-buffer-reused")                            \
  PROBE(kRingWrittenAhead, "ring-buffer-written-ahead")              \
  PROBE(kNoUnpinnedBuffer, "no-unpinned-buffer")                     \
  PROBE(kReadRace, "two-clients-read-one-page")                      \
  PROBE(kWaitForIo, "wait-for-another-clients-io")                   \
  PROBE(kDropWaitsForPin, "buffer-drop-waits-for-pin")               \
  PROBE(kCleanupLockFailed, "cleanup-lock-failed")                   \
  PROBE(kPruned, "page-pruned")                                      \
  PROBE(kSlotReused, "line-pointer-reused")                          \
  PROBE(kVacuumSkipsPage, "vacuum-skips-all-visible-page")           \
  PROBE(kScanTrustsPage, "scan-trusts-all-visible-page")             \
  PROBE(kVisibilityCleared, "visibility-bit-cleared")                \
  PROBE(kTruncation, "vacuum-truncates")                             \
  PROBE(kTruncationGivesUp, "truncation-gives-up")                   \
  PROBE(kTruncationBesideCheckpoint, "truncation-beside-checkpoint") \
  PROBE(kCheckpointWaits, "checkpoint-waits-at-gate")                \
  PROBE(kAutomaticCheckpoint, "automatic-checkpoint")                \
  PROBE(kFreeSpacePageRepaired, "free-space-map-repaired")           \
  PROBE(kFreeSpaceParentCorrected, "free-space-parent-corrected")    \
  PROBE(kFreeSpacePastEnd, "free-space-entry-past-end")              \
  PROBE(kFreeSpaceClaimed, "free-space-page-claimed")                \
  PROBE(kSparePageUsed, "bulk-spare-page-used")                      \
  PROBE(kGroupCommit, "group-commit")                                \
  PROBE(kHintImage, "hint-logs-image")                               \
  PROBE(kHintWithheld, "hint-waits-for-durable-commit")              \
  PROBE(kWriteConflict, "write-conflict")                            \
  PROBE(kTableLockWait, "table-lock-wait")                           \
  PROBE(kTableLockCycle, "table-lock-cycle")                         \
  PROBE(kWalSegmentRecycled, "wal-segment-recycled")                 \
  PROBE(kRecordSpansSegments, "wal-record-spans-segments")           \
  PROBE(kTornWalTail, "torn-wal-tail")                               \
  PROBE(kRedoExtends, "redo-extends-file")                           \
  PROBE(kRedoSkipsCurrentPage, "redo-finds-page-current")            \
  PROBE(kRedoMissingPage, "redo-finds-page-truncated")               \
  PROBE(kHoleRead, "page-read-from-hole")                            \
  PROBE(kOrphanRemoved, "orphan-files-removed")                      \
  PROBE(kFileNumberReused, "file-number-reused")                     \
  PROBE(kCreationFinished, "interrupted-creation-finished")          \
  PROBE(kCopyFreeze, "copy-freeze")                                  \
  PROBE(kIoRetried, "interrupted-or-short-io-retried")               \
  PROBE(kHalted, "engine-stops-itself")                              \
  PROBE(kIndexSplit, "index-page-split")                             \
  PROBE(kIndexRootSplit, "index-root-split")                         \
  PROBE(kIndexParentSplit, "index-parent-split")                     \
  PROBE(kIndexSplitAdopted, "unfinished-split-finished-by-another")  \
  PROBE(kIndexMovedRight, "index-search-moves-right")                \
  PROBE(kIndexLeafDeleted, "index-leaf-deleted")                     \
  PROBE(kIndexDeletionAdopted, "half-dead-leaf-found")               \
  PROBE(kIndexPageReused, "index-page-reused")                       \
  PROBE(kIndexSpareTaken, "index-spare-page-taken")                  \
  PROBE(kDuplicateKey, "duplicate-key")                              \
  PROBE(kKeyInDoubt, "duplicate-key-in-doubt")                       \
  PROBE(kUnloggedReset, "unlogged-relation-reset")                   \
  PROBE(kUnloggedKept, "unlogged-relation-kept")                     \
  PROBE(kLocalBufferWritten, "local-buffer-written")                 \
  PROBE(kPartitionSwitch, "copy-changes-partition")                  \
  PROBE(kPartitionPruned, "partition-pruned")                        \
  PROBE(kBulkPinReused, "bulk-pin-reused")                           \
  PROBE(kBlockCopied, "block-copied")                                \
  PROBE(kPhysicalLogFlushed, "physical-log-flushed")                 \
  PROBE(kBeforeImageRestored, "before-image-restored")               \
  PROBE(kSnapshotShared, "snapshot-shared")                          \
  PROBE(kWaiterLeavesQueue, "cancelled-waiter-leaves-queue")         \
  PROBE(kStandbySeeded, "standby-seeded")                            \
  PROBE(kStandbyHalfRecord, "standby-holds-half-a-record")           \
  PROBE(kStandbyTooFarBehind, "standby-too-far-behind")              \
  PROBE(kStandbyConflict, "standby-read-cancelled")                  \
  PROBE(kRestartPoint, "restart-point")                              \
  PROBE(kStandbyNumberReused, "standby-meets-reused-file-number")    \
  PROBE(kPromoted, "standby-promoted")

#define UNPLUG_PROBE_ID(id, name) id,
enum class Probe : uint8_t { UNPLUG_ENGINE_PROBES(UNPLUG_PROBE_ID) };
#undef UNPLUG_PROBE_ID

#define UNPLUG_PROBE_NAME(id, name) std::string_view(name),
inline constexpr std::array kProbeNames = {UNPLUG_ENGINE_PROBES(UNPLUG_PROBE_NAME)};
#undef UNPLUG_PROBE_NAME

}  // namespace unplug::format
