#include "engine/env/error.h"

#include <array>
#include <cerrno>
#include <system_error>

namespace unplug::engine {

const char* Error::sqlstate() const {
#define UNPLUG_SQLSTATE(id, sqlstate) sqlstate,
  static constexpr std::array kStates = {UNPLUG_ERROR_CODES(UNPLUG_SQLSTATE)};
#undef UNPLUG_SQLSTATE
  return kStates.at(static_cast<size_t>(code_));
}

Error Cancellation() { return {ErrorCode::kCancelled, "canceling statement due to user request"}; }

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
