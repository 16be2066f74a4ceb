// The engine's one error convention: whatever can fail throws Error, and a broken invariant throws
// AssertionFailure. Guards release what the failed code held; destructors do no I/O.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace unplug::engine {

enum class ErrorCode : uint8_t {
  kUnsupported,
  kSyntax,
  kBadOption,
  kBadValue,
  kOutOfRange,
  kDivisionByZero,
  kBadEncoding,
  kBadCopyData,
  kNotNull,
  kTypeMismatch,
  kNoSuchTable,
  kNoSuchColumn,
  kDuplicateTable,
  kDuplicateColumn,
  kLimit,
  kInTransaction,
  kFailedTransaction,
  kWrongState,
  kInUse,
  kWriteConflict,
  kDeadlock,
  kNoBuffer,
  kDiskFull,
  kIo,
  kStopped,           // the engine met an error that it cannot undo; open it again
  kCorrupt,           // the message names the damaged file
  kForeignDirectory,  // not a data directory, or not of this format version
};

class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(ErrorCode code, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)), code_(code) {}

  ErrorCode code() const { return code_; }
  // PostgreSQL's five-character code for the same condition.
  const char* sqlstate() const;

 private:
  ErrorCode code_;
};

class AssertionFailure : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

[[noreturn]] void FailAssertion(const char* condition, const char* file, int line);

// The error for a failed system call, such as ("write", "db/commits", ENOSPC).
Error SystemError(const char* action, const std::string& path, int error_number);

}  // namespace unplug::engine

// Stays on in every build.
#define ENGINE_ASSERT(condition) \
  ((condition) ? void() : ::unplug::engine::FailAssertion(#condition, __FILE__, __LINE__))
