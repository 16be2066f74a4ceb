// What PostgreSQL reports, to a client or in its log, and which of that is a finding.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "faults/model/injector.h"
#include "faults/sim/scheduler.h"

namespace unplug::fuzz::postgres {

struct Message {
  // Reads a line of the log. Returns nothing for one that is no message, such as one that continues
  // the line before.
  static std::optional<Message> FromLog(const std::string& line);

  bool Says(std::string_view words) const { return text.find(words) != std::string::npos; }
  bool is_error() const {
    return severity == "ERROR" || severity == "FATAL" || severity == "PANIC";
  }
  // Whether other clients have caused it: a serialization failure, a deadlock, a lock that timed
  // out, or a pool with no unpinned buffer.
  bool is_contention() const;
  // Whether it is what comes of a file call of this kind that has failed.
  bool CanFollowFailed(faults::Call call) const;
  // Whether it is a WARNING of damage that no honest crash causes.
  bool warns_of_damage() const;
  // Throws if the machine has run out of disk, memory or descriptors.
  void RefuseShortage() const {
    if (code.starts_with("53") && !is_contention())
      throw std::runtime_error("PostgreSQL lacks something on this machine: " + text);
  }
  // Returns it as a failure, in words such as `ERROR: could not read block`. Its cause is the text
  // without names and numbers.
  faults::Failure AsFailure(std::string kind, const std::string& when) const;

  std::string severity;
  std::string code;  // the SQLSTATE
  std::string text;
  std::string process;      // its kind, in the log
  std::string source;       // PostgreSQL's file and line, to a client
  std::string application;  // the name of the client's program, in the log
};

// The kinds of finding, beside those of the oracle.
inline constexpr const char* kUnexpectedError = "unexpected-error";
inline constexpr const char* kPanic = "panic";
inline constexpr const char* kAssertion = "assertion";
inline constexpr const char* kRecoveryFailed = "recovery-failed";
inline constexpr const char* kBadPage = "bad-page";
inline constexpr const char* kBadIndex = "bad-index";
inline constexpr const char* kVisibilityMap = "visibility-map";
inline constexpr const char* kRedoMismatch = "redo-mismatch";
inline constexpr const char* kStandbyStuck = "standby-stuck";
inline constexpr const char* kBadSequence = "bad-sequence";

}  // namespace unplug::fuzz::postgres
