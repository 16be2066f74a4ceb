// The names of what clients create. The ledger has each as a table: a database with the rows of its
// table `kept`, and a tablespace or a prepared transaction with none.
#pragma once

#include <string>
#include <string_view>

namespace unplug::fuzz::postgres {

// A number follows each. That of a table is used again, and the others are not.
inline constexpr std::string_view kTablePrefix = "t";
inline constexpr std::string_view kTablespacePrefix = "space";
inline constexpr std::string_view kPreparedPrefix = "prepared";
inline constexpr std::string_view kLoggedCopyPrefix = "logcopy";
// A standby copies the files of such a database again at each replay, from a template that may have
// changed by then. That is by design, so its copy is not judged.
inline constexpr std::string_view kFileCopyPrefix = "filecopy";
inline constexpr const char* kTemplate = "template1";

inline bool IsNamed(std::string_view name, std::string_view prefix) {
  return name.size() > prefix.size() && name.starts_with(prefix) &&
         name.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

inline bool IsTable(std::string_view name) { return IsNamed(name, kTablePrefix); }
inline bool IsTablespace(std::string_view name) { return IsNamed(name, kTablespacePrefix); }
inline bool IsPrepared(std::string_view name) { return IsNamed(name, kPreparedPrefix); }

inline bool IsDatabase(std::string_view name) {
  return name == kTemplate || IsNamed(name, kLoggedCopyPrefix) || IsNamed(name, kFileCopyPrefix);
}

}  // namespace unplug::fuzz::postgres
