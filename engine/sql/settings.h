// The knobs that SET changes for a session, and those that are fixed when the engine starts.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/session/session.h"

namespace unplug::engine {

inline constexpr const char* kServerVersion = "15.0 (unplug)";
inline constexpr const char* kDateStyle = "ISO, MDY";

// Sets an option of the database. Throws for an unknown name, or a value that makes no sense.
void SetDatabaseOption(DatabaseOptions& options, const std::string& name, const std::string& value);

// A SET lasts for the session, even if its transaction is rolled back.
class SessionSettings {
 public:
  SessionSettings(Session& session, size_t sort_bytes)
      : session_(session), default_sort_bytes_(sort_bytes), sort_bytes_(sort_bytes) {}

  // Changes a setting, or with no value puts it back to the default.
  void Set(const std::string& any_case, const std::optional<std::string>& value);
  void ResetAll();
  std::string Show(const std::string& any_case) const;

  // Returns the settings that a client is told of, with their values, if they have been set since
  // the last call.
  std::map<std::string, std::string> TakeReports() { return std::exchange(reports_, {}); }

  Durability durability() const { return durability_; }
  size_t sort_bytes() const { return sort_bytes_; }

 private:
  Session& session_;
  const size_t default_sort_bytes_;
  size_t sort_bytes_;
  Durability durability_ = Durability::kSynchronous;
  std::map<std::string, std::string> ignored_;
  std::map<std::string, std::string> reports_;
};

}  // namespace unplug::engine
