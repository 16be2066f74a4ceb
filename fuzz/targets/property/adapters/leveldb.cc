#include "unplug/leveldb.h"

#include <deque>
#include <set>
#include <system_error>
#include <utility>

#include "fuzz/targets/property/fixture.h"
#include "unplug/files.h"
#include "unplug/tasks.h"

namespace unplug {
namespace {

using leveldb::Slice;
using leveldb::Status;

constexpr size_t kWriteBufferBytes = size_t{64} * 1024;

// No exception may pass through LevelDB.
template <typename Action>
Status StatusOf(const Action& action) try {
  action();
  return Status::OK();
} catch (const std::system_error& error) {
  return error.code() == std::errc::no_such_file_or_directory ? Status::NotFound(error.what())
                                                              : Status::IOError(error.what());
}

class Reader final : public leveldb::SequentialFile, public leveldb::RandomAccessFile {
 public:
  explicit Reader(File file) : file_(std::move(file)) {}

  Status Read(uint64_t offset, size_t bytes, Slice* result, char* scratch) const override {
    *result = {};
    return StatusOf([&] { *result = {scratch, file_.Read(offset, {scratch, bytes})}; });
  }
  Status Read(size_t bytes, Slice* result, char* scratch) override {
    Status status = Read(offset_, bytes, result, scratch);
    offset_ += result->size();
    return status;
  }
  Status Skip(uint64_t bytes) override {
    offset_ += bytes;
    return Status::OK();
  }

 private:
  File file_;
  uint64_t offset_ = 0;
};

class Writer final : public leveldb::WritableFile {
 public:
  Writer(const std::string& path, bool appends) : file_(File::OpenOrCreate(path)) {
    if (!appends) file_.Truncate(0);
    const size_t name = path.rfind('/') + 1;
    if (std::string_view(path).substr(name).starts_with("MANIFEST"))
      directory_ = path.substr(0, name) + ".";
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override { Flush(); }

  Status Append(const Slice& data) override {
    buffer_.append(data.data(), data.size());
    return buffer_.size() > kWriteBufferBytes ? Flush() : Status::OK();
  }
  Status Close() override { return Flush(); }
  Status Flush() override {
    if (buffer_.empty()) return Status::OK();
    return StatusOf([&] { file_.Append(std::exchange(buffer_, {})); });
  }
  Status Sync() override {
    return StatusOf([&] {
      // Guards against a power loss that keeps a manifest, and takes the files that it names.
      if (!directory_.empty()) SyncDirectory(directory_);
      file_.Append(std::exchange(buffer_, {}));
      file_.Sync();
    });
  }

 private:
  File file_;
  std::string directory_;  // only of a manifest
  std::string buffer_;
};

struct NameLock final : leveldb::FileLock {
  explicit NameLock(std::string locked) : path(std::move(locked)) {}
  std::string path;
};

struct SilentLogger final : leveldb::Logger {
  void Logv(const char* /*format*/, std::va_list /*arguments*/) override {}
};

class Env final : public leveldb::Env {
 public:
  Status NewSequentialFile(const std::string& path, leveldb::SequentialFile** file) override {
    *file = nullptr;
    return StatusOf([&] { *file = new Reader(File::Open(path)); });
  }
  Status NewRandomAccessFile(const std::string& path, leveldb::RandomAccessFile** file) override {
    *file = nullptr;
    return StatusOf([&] { *file = new Reader(File::Open(path)); });
  }
  Status NewWritableFile(const std::string& path, leveldb::WritableFile** file) override {
    *file = nullptr;
    return StatusOf([&] { *file = new Writer(path, /*appends=*/false); });
  }
  Status NewAppendableFile(const std::string& path, leveldb::WritableFile** file) override {
    *file = nullptr;
    return StatusOf([&] { *file = new Writer(path, /*appends=*/true); });
  }

  bool FileExists(const std::string& path) override { return Exists(path); }
  Status GetChildren(const std::string& path, std::vector<std::string>* names) override {
    names->clear();
    return StatusOf([&] { *names = List(path); });
  }
  Status RemoveFile(const std::string& path) override {
    return StatusOf([&] { Remove(path); });
  }
  Status CreateDir(const std::string& path) override {
    return StatusOf([&] { MakeDirectory(path); });
  }
  Status RemoveDir(const std::string& path) override { return RemoveFile(path); }
  Status GetFileSize(const std::string& path, uint64_t* size) override {
    *size = 0;
    return StatusOf([&] { *size = File::Open(path).Size(); });
  }
  Status RenameFile(const std::string& from, const std::string& to) override {
    return StatusOf([&] { Rename(from, to); });
  }

  Status LockFile(const std::string& path, leveldb::FileLock** lock) override {
    *lock = nullptr;
    if (Status status = StatusOf([&] { File::OpenOrCreate(path); }); !status.ok()) return status;
    if (!locked_.insert(path).second) return Status::IOError("lock " + path, "it is held already");
    *lock = new NameLock(path);
    return Status::OK();
  }
  Status UnlockFile(leveldb::FileLock* lock) override {
    const std::unique_ptr<NameLock> owned(static_cast<NameLock*>(lock));
    locked_.erase(owned->path);
    return Status::OK();
  }

  // One piece of work at a time, in order. No task is preempted while it changes the queue.
  void Schedule(void (*work)(void*), void* argument) override {
    queue_.emplace_back(work, argument);
    if (queue_.size() > 1) return;
    Task background("background", [this] {
      for (; !queue_.empty(); queue_.pop_front()) queue_.front().first(queue_.front().second);
    });
    tasks_.push_back(std::move(background));
  }
  void StartThread(void (*work)(void*), void* argument) override {
    Task("thread", [=] { work(argument); }).Detach();
  }

  Status GetTestDirectory(std::string* path) override { return CreateDir(*path = "test"); }
  Status NewLogger(const std::string& /*path*/, leveldb::Logger** logger) override {
    *logger = new SilentLogger();
    return Status::OK();
  }
  uint64_t NowMicros() override { return Now().count(); }
  void SleepForMicroseconds(int time) override { Sleep(std::chrono::microseconds(time)); }

 private:
  std::set<std::string> locked_;
  std::deque<std::pair<void (*)(void*), void*>> queue_;  // with the piece that is running
  std::vector<Task> tasks_;
};

}  // namespace

leveldb::Env* LevelDbEnv() { return &Fixture<Env>(); }

}  // namespace unplug
