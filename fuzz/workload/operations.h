// The operations of a run on the engine, or on PostgreSQL.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace unplug::fuzz {

// Outside begin and commit, each operation is a transaction of its own.
enum class OperationKind : uint8_t {
  kInsert,
  kExtend,  // inserts rows that take a page each
  kCopy,
  kCopyFile,  // loads some of the user's file
  kUpdate,
  kDelete,
  kScan,
  kCursor,  // reads a few rows, and keeps the page pinned to the end of the transaction
  kVacuum,
  kCheckpoint,
  kCreate,
  kDrop,
  kTruncate,
  kBegin,
  kCommit,
  kRollback,
  kSleep,
  kIndex,  // creates, rebuilds or drops one
  // From here on, for the engine alone.
  kLookup,     // scans a range of keys
  kDuplicate,  // inserts a unique key again
  kClone,      // copies a table block by block
  kCancel,     // cancels what another client is doing
  kMistake,    // asks for something that the engine must refuse
  kLurk,       // does the next operation many times, each in a stall of another task
  // From here on, for PostgreSQL alone.
  kSavepoint,    // sets some, or releases the latest, or rolls back to it
  kLock,         // locks rows
  kPrepare,      // ends the transaction with PREPARE TRANSACTION
  kResolve,      // commits a prepared transaction, or rolls it back
  kSequence,     // uses or alters one
  kRewrite,      // gives a table a new file, with the same rows
  kTablespace,   // creates one, moves a table, or drops one
  kDatabase,     // creates one, changes one, or drops one
  kPadWal,       // fills the WAL up to about the end of a page or a segment
  kStandbyRead,  // scans a table on the standby
  kRestartPoint,
};

inline constexpr std::array<std::string_view, 24> kOperationNames = {
    "insert", "extend",     "copy",   "copy-file", "update",   "delete", "scan",    "cursor",
    "vacuum", "checkpoint", "create", "drop",      "truncate", "begin",  "commit",  "rollback",
    "sleep",  "index",      "lookup", "duplicate", "clone",    "cancel", "mistake", "lurk"};

// They follow the engine's.
inline constexpr std::array<std::string_view, 11> kPostgresOperationNames = {
    "savepoint",  "lock",     "prepare", "resolve",      "sequence",     "rewrite",
    "tablespace", "database", "pad-wal", "standby-read", "restart-point"};

// Of each row of an extend.
inline constexpr uint32_t kPageFillingTextBytes = 7000;

// The places of an operation's arguments.
enum Argument : uint8_t {
  kTableArgument,    // taken modulo the tables that exist
  kAmountArgument,   // rows, or microseconds
  kWidthArgument,    // the most bytes of text in a row; the bytes of a new table's default text
  kVariantArgument,  // the seed of all else
};

}  // namespace unplug::fuzz
