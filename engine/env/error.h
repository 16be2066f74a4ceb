// The engine's one error convention: whatever can fail throws Error, and a broken invariant throws
// AssertionFailure. Guards release what the failed code held; destructors do no I/O.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace unplug::engine {

// Each with PostgreSQL's five-character code for the same condition.
#define UNPLUG_ERROR_CODES(CODE)                                                           \
  CODE(kLinkDown, "08006") /* the other end of a connection is gone, or has stalled */     \
  CODE(kProtocol, "08P01")                                                                 \
  CODE(kUnsupported, "0A000")                                                              \
  CODE(kOutOfRange, "22003")                                                               \
  CODE(kDivisionByZero, "22012")                                                           \
  CODE(kNegativeLimit, "2201W")                                                            \
  CODE(kNegativeOffset, "2201X")                                                           \
  CODE(kBadEncoding, "22021")                                                              \
  CODE(kBadOption, "22023")                                                                \
  CODE(kBadValue, "22P02")                                                                 \
  CODE(kBadBinaryValue, "22P03")                                                           \
  CODE(kBadCopyData, "22P04")                                                              \
  CODE(kNotNull, "23502")                                                                  \
  CODE(kDuplicateKey, "23505")                                                             \
  CODE(kNoPartition, "23514")                                                              \
  CODE(kInTransaction, "25001")                                                            \
  CODE(kReadOnly, "25006")                                                                 \
  CODE(kFailedTransaction, "25P02")                                                        \
  CODE(kNoSuchStatement, "26000")                                                          \
  CODE(kNotAdmitted, "28000")                                                              \
  CODE(kStillNeeded, "2BP01")                                                              \
  CODE(kNoSuchPortal, "34000")                                                             \
  CODE(kWriteConflict, "40001")                                                            \
  CODE(kRedoConflict, "40001")                                                             \
  CODE(kDeadlock, "40P01")                                                                 \
  CODE(kForbidden, "42501")                                                                \
  CODE(kSyntax, "42601")                                                                   \
  CODE(kDuplicateColumn, "42701")                                                          \
  CODE(kAmbiguousColumn, "42702")                                                          \
  CODE(kNoSuchColumn, "42703")                                                             \
  CODE(kNoSuchObject, "42704")                                                             \
  CODE(kTypeMismatch, "42804")                                                             \
  CODE(kWrongKind, "42809")                                                                \
  CODE(kNoSuchOperator, "42883")                                                           \
  CODE(kNoSuchTable, "42P01")                                                              \
  CODE(kNoSuchParameter, "42P02")                                                          \
  CODE(kDuplicatePortal, "42P03")                                                          \
  CODE(kDuplicateStatement, "42P05")                                                       \
  CODE(kDuplicateTable, "42P07")                                                           \
  CODE(kBadPosition, "42P10")                                                              \
  CODE(kBadTableDefinition, "42P16")                                                       \
  CODE(kBadDefinition, "42P17")                                                            \
  CODE(kNoBuffer, "53000")                                                                 \
  CODE(kDiskFull, "53100")                                                                 \
  CODE(kTooManyClients, "53300")                                                           \
  CODE(kLimit, "54000")                                                                    \
  CODE(kKeyTooLong, "54000")                                                               \
  CODE(kWrongState, "55000")                                                               \
  CODE(kForeignDirectory, "55000") /* not a data directory of a known format version */    \
  CODE(kInUse, "55006")                                                                    \
  CODE(kFixedSetting, "55P02")                                                             \
  CODE(kCancelled, "57014")                                                                \
  CODE(kStopped, "57P02") /* the engine met an error that it cannot undo; open it again */ \
  CODE(kIo, "58030")                                                                       \
  CODE(kWalGone, "58P01") /* a standby needs WAL that its primary has given up */          \
  CODE(kCorrupt, "XX001") /* the message names the damaged file */

#define UNPLUG_ERROR_ID(id, sqlstate) id,
enum class ErrorCode : uint8_t { UNPLUG_ERROR_CODES(UNPLUG_ERROR_ID) };
#undef UNPLUG_ERROR_ID

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(ErrorCode code, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)), code_(code) {}

  ErrorCode code() const { return code_; }
  const char* sqlstate() const;

 private:
  ErrorCode code_;
};

// For a background task, which has nobody to tell of an error. One that matters has stopped the
// engine, and the next client hears of it; after any other, the work is done when it is next due.
template <typename Work>
void IgnoringErrors(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

class AssertionFailure : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

// Returns the error of a statement that its user has cancelled.
Error Cancellation();

// Returns the error for a failed system call, such as ("write", "db/commits", ENOSPC).
Error SystemError(const char* action, const std::string& path, int error_number);

}  // namespace unplug::engine

// Stays on in every build.
#define ENGINE_ASSERT(condition) \
  ((condition) ? void() : ::unplug::engine::FailAssertion(#condition, __FILE__, __LINE__))
