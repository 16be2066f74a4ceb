// The rare things that a campaign on PostgreSQL should come across.
#pragma once

#include <array>

namespace unplug::fuzz::postgres {

inline constexpr const char* kCopyIntoPartitions = "copy-into-partitions";
inline constexpr const char* kCopyRowAtATime = "copy-row-at-a-time";
inline constexpr const char* kCopyFreeze = "copy-freeze";
inline constexpr const char* kCopyWhere = "copy-where";
inline constexpr const char* kSerializationFailure = "serialization-failure";
inline constexpr const char* kDeadlock = "deadlock";
inline constexpr const char* kNoUnpinnedBuffer = "no-unpinned-buffer";
inline constexpr const char* kTableTruncatedByVacuum = "table-truncated-by-vacuum";
inline constexpr const char* kWalSegmentRecycled = "wal-segment-recycled";
inline constexpr const char* kWalConsistencyChecked = "wal-consistency-checked";
inline constexpr const char* kCatalogsChecked = "catalogs-checked";
inline constexpr const char* kTornTablePage = "torn-table-page";
inline constexpr const char* kCrashWithCommitInFlight = "crash-with-commit-in-flight";
inline constexpr const char* kWorkAfterIoError = "work-after-io-error";
inline constexpr const char* kPanicAfterIoError = "panic-after-io-error";
inline constexpr const char* kIndexBuiltConcurrently = "index-built-concurrently";
inline constexpr const char* kTableInTablespace = "table-moved-to-tablespace";
inline constexpr const char* kDatabaseCreated = "database-created";
inline constexpr const char* kPreparedAcrossCrash = "prepared-across-crash";
inline constexpr const char* kCheckpointInStall = "checkpoint-in-stall";
inline constexpr const char* kRowsChurned = "rows-churned";
inline constexpr const char* kStandbyScanned = "standby-scanned";
inline constexpr const char* kRestartPointMade = "restart-point";
inline constexpr const char* kPromoted = "promotion";
inline constexpr const char* kRestarted = "restart";

inline constexpr std::array kProbes = {kCopyIntoPartitions,
                                       kCopyRowAtATime,
                                       kCopyFreeze,
                                       kCopyWhere,
                                       kSerializationFailure,
                                       kDeadlock,
                                       kNoUnpinnedBuffer,
                                       kTableTruncatedByVacuum,
                                       kWalSegmentRecycled,
                                       kWalConsistencyChecked,
                                       kCatalogsChecked,
                                       kTornTablePage,
                                       kCrashWithCommitInFlight,
                                       kWorkAfterIoError,
                                       kPanicAfterIoError,
                                       kIndexBuiltConcurrently,
                                       kTableInTablespace,
                                       kDatabaseCreated,
                                       kPreparedAcrossCrash,
                                       kCheckpointInStall,
                                       kRowsChurned,
                                       kStandbyScanned,
                                       kRestartPointMade,
                                       kPromoted,
                                       kRestarted};

}  // namespace unplug::fuzz::postgres
