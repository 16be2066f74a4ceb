#include "engine/storage/data_directory.h"

#include <algorithm>
#include <cerrno>

#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

constexpr int kMaxInterruptions = 1000;

}  // namespace

template <typename Call>
IoResult DataDirectory::Perform(const char* action, const std::string& path, int tolerated,
                                const Call& call) {
  IoResult result = call();
  for (int attempt = 0; result == -EINTR && attempt < kMaxInterruptions; ++attempt) {
    env_.Hit(Probe::kIoRetried);
    result = call();
  }
  if (result >= 0 || result == -tolerated) return result;
  throw SystemError(action, env_.Locate(path), static_cast<int>(-result));
}

template <typename Call>
void DataDirectory::PerformSync(const std::string& path, const Call& call) {
  halt_.Check();
  const Statistics::Wait wait(env_.statistics(), WaitEvent::kFileSync);
  // After a failed fsync the kernel marks the pages clean, so a second one reports success for
  // data that it never wrote. Only recovery from the WAL can write that data again.
  if (env_.HasBug(Bug::kFsyncRetried) && call() >= 0) return;
  halt_.Critical([&] { Perform("sync", path, 0, call); });
}

std::optional<DiskFile> DataDirectory::OpenIfPresent(const std::string& path) {
  std::unique_ptr<File> file;
  if (Perform("open", path, ENOENT,
              [&] { return env_.Open(path, Env::OpenMode::kExisting, file); }) < 0) {
    return std::nullopt;
  }
  return DiskFile(*this, path, std::move(file));
}

DiskFile DataDirectory::Open(const std::string& path) {
  std::optional<DiskFile> file = OpenIfPresent(path);
  if (file) return std::move(*file);
  Refuse(Corruption(path, "the file is missing"));
  return OpenOrCreate(path);
}

DiskFile DataDirectory::OpenOrCreate(const std::string& path, Where where) {
  env_.At(where);
  std::unique_ptr<File> file;
  Perform("create", path, 0, [&] { return env_.Open(path, Env::OpenMode::kCreate, file); });
  return {*this, path, std::move(file)};
}

void DataDirectory::EnsureDirectory(const std::string& path, Where where) {
  env_.At(where);
  Perform("create", path, EEXIST, [&] { return env_.MakeDirectory(path); });
}

std::vector<std::string> DataDirectory::List(const std::string& path) {
  std::vector<std::string> names;
  const IoResult result = Perform("list", path, ENOENT, [&] {
    names.clear();
    return env_.List(path, names);
  });
  if (result < 0) {
    Refuse(Corruption(path, "the directory is missing"));
    EnsureDirectory(path);
  }
  std::sort(names.begin(), names.end());
  return names;
}

void DataDirectory::RemoveIfPresent(const std::string& path, Where where) {
  env_.At(where);
  Perform("remove", path, ENOENT, [&] { return env_.Remove(path); });
}

void DataDirectory::SyncDirectory(const std::string& path, const char* site, Where where) {
  env_.At(where);
  PerformSync(path, [&] { return env_.SyncDirectory(path, site); });
}

void DataDirectory::RenameDurably(const std::string& directory, const std::string& from,
                                  const std::string& to, const char* site, Where where) {
  env_.At(where);
  Perform("rename", from, 0, [&] { return env_.Rename(from, to); });
  // Guards against a power loss that takes the new name, and with it all that was written and
  // synced under that name.
  if (!env_.HasBug(Bug::kRenameNotDurable)) SyncDirectory(directory, site, where);
}

Error DataDirectory::Corruption(const std::string& path, std::string_view problem) const {
  return {ErrorCode::kCorrupt, "\"{}\" is corrupt: {}{}{}",
          env_.Locate(path),   problem,
          kAdviceToRestore,    path == kControlFile ? "" : kAdviceToSalvage};
}

void DataDirectory::Refuse(const Error& damage) const {
  if (!on_damage_) throw damage;
  on_damage_(damage);
}

size_t DiskFile::Read(uint64_t offset, MutableBytes into) const {
  const Statistics::Wait wait(directory_->env().statistics(), WaitEvent::kFileRead);
  size_t done = 0;
  while (done < into.size()) {
    const IoResult count = directory_->Perform(
        "read", path_, 0, [&] { return file_->Read(offset + done, into.subspan(done)); });
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

template <typename Call>
void DiskFile::WriteAll(uint64_t length, const Call& write_from) const {
  const Statistics::Wait wait(directory_->env().statistics(), WaitEvent::kFileWrite);
  for (uint64_t done = 0; done < length;) {
    const IoResult count = directory_->Perform("write", path_, 0, [&] { return write_from(done); });
    if (count == 0) throw SystemError("write", directory_->env().Locate(path_), ENOSPC);
    done += static_cast<uint64_t>(count);
  }
}

void DiskFile::Write(uint64_t offset, Bytes data, Where where) const {
  directory_->env().At(where);
  WriteAll(data.size(),
           [&](uint64_t done) { return file_->Write(offset + done, data.subspan(done)); });
}

void DiskFile::WriteZeros(uint64_t offset, uint64_t length, Where where) const {
  directory_->env().At(where);
  WriteAll(length, [&](uint64_t done) { return file_->WriteZeros(offset + done, length - done); });
}

bool DiskFile::TryAllocate(uint64_t offset, uint64_t length, Where where) const {
  directory_->env().At(where);
  return directory_->Perform("extend", path_, EOPNOTSUPP,
                             [&] { return file_->Allocate(offset, length); }) >= 0;
}

void DiskFile::Truncate(uint64_t length, Where where) const {
  directory_->env().At(where);
  directory_->Perform("truncate", path_, 0, [&] { return file_->Truncate(length); });
}

uint64_t DiskFile::Size() const {
  return static_cast<uint64_t>(
      directory_->Perform("measure", path_, 0, [&] { return file_->Size(); }));
}

void DiskFile::Sync(const char* site, Where where) const {
  directory_->env().At(where);
  directory_->PerformSync(path_, [&] { return file_->Sync(site); });
}

}  // namespace unplug::engine
