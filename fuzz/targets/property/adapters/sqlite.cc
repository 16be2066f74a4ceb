#include "unplug/sqlite.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "fuzz/targets/property/adapters/sqlite_file.h"
#include "fuzz/targets/property/fixture.h"
#include "unplug/files.h"
#include "unplug/tasks.h"

namespace unplug::sqlite {
namespace {

// Made once in each life and each recovery.
struct Process {
  // SQLite's own generator outlives a simulated crash, and gives journals their salts.
  Process() { sqlite3_randomness(0, nullptr); }
  int temporary_files = 0;
};

int OpenAny(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) {
  file->pMethods = nullptr;
  if (granted != nullptr) *granted = flags;
  return CodeOf(SQLITE_CANTOPEN, [&] {
    Open(path != nullptr ? path : "/etilqs_" + std::to_string(++Fixture<Process>().temporary_files),
         flags, file);
    return SQLITE_OK;
  });
}

int Delete(sqlite3_vfs* /*vfs*/, const char* path, int syncs) {
  return CodeOf(SQLITE_IOERR_DELETE, [&] {
    if (!Exists(path)) return SQLITE_IOERR_DELETE_NOENT;
    Remove(path);
    if ((syncs & 1) != 0) SyncParent(path);
    return SQLITE_OK;
  });
}

// As for the unix VFS, an empty file does not exist.
int Access(sqlite3_vfs* /*vfs*/, const char* path, int question, int* answer) {
  return CodeOf(SQLITE_IOERR_ACCESS, [&] {
    *answer = Exists(path) && (question != SQLITE_ACCESS_EXISTS || File::Open(path).Size() > 0);
    return SQLITE_OK;
  });
}

int FullPath(sqlite3_vfs* /*vfs*/, const char* path, int room, char* full) {
  const std::string normal = (std::filesystem::path("/") / path).lexically_normal();
  if (std::ssize(normal) >= room) return SQLITE_CANTOPEN;
  std::copy_n(normal.c_str(), normal.size() + 1, full);
  return SQLITE_OK;
}

int Randomness(sqlite3_vfs* /*vfs*/, int bytes, char* into) {
  return CodeOf(0, [&] {
    std::ranges::generate(std::span(into, bytes), [] { return static_cast<char>(Random()); });
    return bytes;
  });
}

int SleepFor(sqlite3_vfs* /*vfs*/, int time_us) {
  return CodeOf(0, [&] {
    Sleep(std::chrono::microseconds(time_us));
    return time_us;
  });
}

int JulianMilliseconds(sqlite3_vfs* /*vfs*/, sqlite3_int64* now) {
  constexpr sqlite3_int64 kAt1970 = 210'866'760'000'000;
  return CodeOf(SQLITE_ERROR, [&] {
    *now = kAt1970 + std::chrono::floor<std::chrono::milliseconds>(Now()).count();
    return SQLITE_OK;
  });
}

// Extensions load as they did before.
sqlite3_vfs MakeVfs() {
  sqlite3_vfs vfs = *sqlite3_vfs_find("unix");
  vfs.iVersion = 2;
  vfs.szOsFile = FileBytes();
  vfs.zName = "unplug";
  vfs.xOpen = OpenAny;
  vfs.xDelete = Delete;
  vfs.xAccess = Access;
  vfs.xFullPathname = FullPath;
  vfs.xRandomness = Randomness;
  vfs.xSleep = SleepFor;
  vfs.xCurrentTimeInt64 = JulianMilliseconds;
  return vfs;
}

}  // namespace
}  // namespace unplug::sqlite

void unplug::SimulateSqlite() {
  Fixture<sqlite::Process>();
  static sqlite3_vfs vfs = sqlite::MakeVfs();
  sqlite3_vfs_register(&vfs, /*makeDflt=*/1);
}
