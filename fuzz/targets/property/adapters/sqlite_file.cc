#include "fuzz/targets/property/adapters/sqlite_file.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "fuzz/targets/property/fixture.h"
#include "unplug/files.h"
#include "unplug/tasks.h"

namespace unplug::sqlite {
namespace {

struct Handle;

// What the connections to one file share.
struct Sharing {
  std::vector<const Handle*> handles;
  std::deque<std::vector<char>> regions;
};
struct Sharings : std::map<std::string, Sharing> {};

struct Handle : sqlite3_file {
  template <typename Predicate>
  bool AnyOther(const Predicate& holds) const {
    return std::ranges::any_of(sharing.handles,
                               [&](const Handle* other) { return other != this && holds(*other); });
  }

  File file;
  std::string path;
  Sharing& sharing;
  bool name_unsynced;
  int lock = SQLITE_LOCK_NONE;
  bool mapped = false;
  // A bit for each lock of the shared memory.
  unsigned shared = 0;
  unsigned exclusive = 0;
};

Handle& Of(sqlite3_file* file) { return *static_cast<Handle*>(file); }

int Close(sqlite3_file* file) {
  std::erase(Of(file).sharing.handles, &Of(file));
  Of(file).~Handle();
  return SQLITE_OK;
}

int Read(sqlite3_file* file, void* buffer, int bytes, sqlite3_int64 offset) {
  return CodeOf(SQLITE_IOERR_READ, [&] {
    const std::span<char> into(static_cast<char*>(buffer), bytes);
    const std::span<char> rest = into.subspan(Of(file).file.Read(offset, into));
    std::ranges::fill(rest, 0);
    return rest.empty() ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  });
}

int Write(sqlite3_file* file, const void* data, int bytes, sqlite3_int64 offset) {
  return CodeOf(SQLITE_IOERR_WRITE, [&] {
    Of(file).file.Write(offset, {static_cast<const char*>(data), static_cast<size_t>(bytes)});
    return SQLITE_OK;
  });
}

int Truncate(sqlite3_file* file, sqlite3_int64 length) {
  return CodeOf(SQLITE_IOERR_TRUNCATE, [&] {
    Of(file).file.Truncate(length);
    return SQLITE_OK;
  });
}

int Sync(sqlite3_file* file, int /*flags*/) {
  return CodeOf(SQLITE_IOERR_FSYNC, [&] {
    Of(file).file.Sync();
    // Guards against a power loss that takes the name of a new journal or log.
    if (std::exchange(Of(file).name_unsynced, false)) SyncParent(Of(file).path);
    return SQLITE_OK;
  });
}

int Size(sqlite3_file* file, sqlite3_int64* size) {
  return CodeOf(SQLITE_IOERR_FSTAT, [&] {
    *size = static_cast<sqlite3_int64>(Of(file).file.Size());
    return SQLITE_OK;
  });
}

bool AnotherHolds(const Handle& handle, int level) {
  return handle.AnyOther([&](const Handle& other) { return other.lock >= level; });
}

int Lock(sqlite3_file* file, int level) {
  Handle& handle = Of(file);
  Yield();
  if (handle.lock >= level) return SQLITE_OK;
  if (AnotherHolds(handle,
                   level == SQLITE_LOCK_SHARED ? SQLITE_LOCK_PENDING : SQLITE_LOCK_RESERVED))
    return SQLITE_BUSY;
  const bool waits = level == SQLITE_LOCK_EXCLUSIVE && AnotherHolds(handle, SQLITE_LOCK_SHARED);
  handle.lock = waits ? SQLITE_LOCK_PENDING : level;
  return waits ? SQLITE_BUSY : SQLITE_OK;
}

int Unlock(sqlite3_file* file, int level) {
  Of(file).lock = std::min(Of(file).lock, level);
  return SQLITE_OK;
}

int CheckReservedLock(sqlite3_file* file, int* reserved) {
  *reserved = Of(file).lock >= SQLITE_LOCK_RESERVED || AnotherHolds(Of(file), SQLITE_LOCK_RESERVED);
  return SQLITE_OK;
}

int MapRegion(sqlite3_file* file, int region, int bytes, int extend, void volatile** address) {
  std::deque<std::vector<char>>& regions = Of(file).sharing.regions;
  Of(file).mapped = true;
  while (extend != 0 && std::ssize(regions) <= region) regions.emplace_back(bytes);
  *address = region < std::ssize(regions) ? regions[region].data() : nullptr;
  return SQLITE_OK;
}

int LockRegion(sqlite3_file* file, int first, int count, int flags) {
  Handle& handle = Of(file);
  const unsigned bits = ((1U << count) - 1) << first;
  Yield();
  if ((flags & SQLITE_SHM_UNLOCK) != 0) {
    handle.shared &= ~bits;
    handle.exclusive &= ~bits;
    return SQLITE_OK;
  }
  const bool exclusive = (flags & SQLITE_SHM_EXCLUSIVE) != 0;
  if (handle.AnyOther([&](const Handle& other) {
        return ((other.exclusive | (exclusive ? other.shared : 0)) & bits) != 0;
      }))
    return SQLITE_BUSY;
  (exclusive ? handle.exclusive : handle.shared) |= bits;
  return SQLITE_OK;
}

// The next connection to come alone builds the index anew from the log.
int UnmapRegions(sqlite3_file* file, int /*removes*/) {
  Handle& handle = Of(file);
  handle.mapped = false;
  handle.shared = handle.exclusive = 0;
  if (!handle.AnyOther([](const Handle& other) { return other.mapped; }))
    handle.sharing.regions.clear();
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kMethods = {
    .iVersion = 2,
    .xClose = Close,
    .xRead = Read,
    .xWrite = Write,
    .xTruncate = Truncate,
    .xSync = Sync,
    .xFileSize = Size,
    .xLock = Lock,
    .xUnlock = Unlock,
    .xCheckReservedLock = CheckReservedLock,
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = MapRegion,
    .xShmLock = LockRegion,
    .xShmBarrier = [](sqlite3_file*) { Yield(); },
    .xShmUnmap = UnmapRegions};

}  // namespace

int FileBytes() { return sizeof(Handle); }

void Open(const std::string& path, int flags, sqlite3_file* place) {
  constexpr int kLogs = SQLITE_OPEN_MAIN_JOURNAL | SQLITE_OPEN_SUPER_JOURNAL | SQLITE_OPEN_WAL;
  const bool creates = (flags & SQLITE_OPEN_CREATE) != 0;
  File file = creates ? File::OpenOrCreate(path) : File::Open(path);
  if ((flags & SQLITE_OPEN_DELETEONCLOSE) != 0) Remove(path);
  Sharing& sharing = Fixture<Sharings>()[path];
  sharing.handles.push_back(new (place) Handle{
      {&kMethods}, std::move(file), path, sharing, creates && (flags & kLogs) != 0});
}

void SyncParent(const std::string& path) {
  SyncDirectory(path.substr(0, path.rfind('/') + 1) + ".");
}

}  // namespace unplug::sqlite
