// One open file of SQLite's, with its locks and its shared memory.
#pragma once

#include <sqlite3.h>

#include <string>
#include <system_error>

namespace unplug::sqlite {

// No exception may pass through SQLite. Gives `failure` for any but a full disk.
template <typename Action>
int CodeOf(int failure, const Action& action) try {
  return action();
} catch (const std::system_error& error) {
  const bool full = error.code() == std::errc::no_space_on_device && failure == SQLITE_IOERR_WRITE;
  return full ? SQLITE_FULL : failure;
} catch (const std::logic_error&) {
  return failure;
}

// Returns what SQLite must set aside for one.
int FileBytes();
// Opens a file with a name, as xOpen does. Throws as unplug::File does.
void Open(const std::string& path, int flags, sqlite3_file* place);

// Does what SyncDirectory does, for the directory that has this path.
void SyncParent(const std::string& path);

}  // namespace unplug::sqlite
