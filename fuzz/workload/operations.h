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
};

inline constexpr std::array<std::string_view, 22> kOperationNames = {
    "insert", "extend",     "copy",   "copy-file", "update",   "delete", "scan",   "cursor",
    "vacuum", "checkpoint", "create", "drop",      "truncate", "begin",  "commit", "rollback",
    "sleep",  "index",      "lookup", "duplicate", "clone",    "cancel"};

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
