#include "engine/env/error.h"

#include <cerrno>
#include <system_error>

namespace unplug::engine {

const char* Error::sqlstate() const {
  switch (code_) {
    case ErrorCode::kUnsupported:
      return "0A000";
    case ErrorCode::kSyntax:
      return "42601";
    case ErrorCode::kBadOption:
      return "22023";
    case ErrorCode::kBadValue:
      return "22P02";
    case ErrorCode::kOutOfRange:
      return "22003";
    case ErrorCode::kDivisionByZero:
      return "22012";
    case ErrorCode::kBadEncoding:
      return "22021";
    case ErrorCode::kBadCopyData:
      return "22P04";
    case ErrorCode::kNotNull:
      return "23502";
    case ErrorCode::kTypeMismatch:
      return "42804";
    case ErrorCode::kNoSuchTable:
      return "42P01";
    case ErrorCode::kNoSuchColumn:
      return "42703";
    case ErrorCode::kDuplicateTable:
      return "42P07";
    case ErrorCode::kDuplicateColumn:
      return "42701";
    case ErrorCode::kLimit:
      return "54000";
    case ErrorCode::kInTransaction:
      return "25001";
    case ErrorCode::kFailedTransaction:
      return "25P02";
    case ErrorCode::kWrongState:
    case ErrorCode::kForeignDirectory:
      return "55000";
    case ErrorCode::kInUse:
      return "55006";
    case ErrorCode::kWriteConflict:
      return "40001";
    case ErrorCode::kDeadlock:
      return "40P01";
    case ErrorCode::kNoBuffer:
      return "53000";
    case ErrorCode::kDiskFull:
      return "53100";
    case ErrorCode::kIo:
      return "58030";
    case ErrorCode::kStopped:
      return "57P02";
    case ErrorCode::kCorrupt:
      return "XX001";
  }
  return "XX000";
}

void FailAssertion(const char* condition, const char* file, int line) {
  throw AssertionFailure(fmt::format("{}:{}: assertion failed: {}", file, line, condition));
}

Error SystemError(const char* action, const std::string& path, int error_number) {
  const bool full = error_number == ENOSPC || error_number == EDQUOT;
  return {full ? ErrorCode::kDiskFull : ErrorCode::kIo,
          "could not {} \"{}\": {}{}",
          action,
          path,
          std::generic_category().message(error_number),
          full ? "; free some disk space and try again" : ""};
}

}  // namespace unplug::engine
