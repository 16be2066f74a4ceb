#include "engine/env/posix_env.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <thread>

#include "engine/env/descriptor_pool.h"
#include "engine/env/error.h"
#include "engine/env/sleep_notice.h"
#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

IoResult Result(int64_t value) { return value < 0 ? -errno : value; }

Descriptor OpenDirectoryAt(int base, const std::string& path) {
  return Descriptor(openat(base, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

IoResult SyncDirectoryAt(int base, const std::string& path) {
  AnnounceSleep();
  const Descriptor directory = OpenDirectoryAt(base, path);
  return Result(directory.get() < 0 ? -1 : fsync(directory.get()));
}

class PosixFile final : public File {
 public:
  PosixFile(DescriptorPool& pool, Descriptor descriptor, std::string lasting_path)
      : file_(pool, std::move(descriptor), std::move(lasting_path)) {}

  IoResult Read(uint64_t offset, MutableBytes into) override {
    return Result(file_.Use([&](int file) {
      return pread(file, into.data(), into.size(), static_cast<off_t>(offset));
    }));
  }

  IoResult Write(uint64_t offset, Bytes data) override {
    return Result(file_.Change([&](int file) {
      return pwrite(file, data.data(), data.size(), static_cast<off_t>(offset));
    }));
  }

  IoResult WriteZeros(uint64_t offset, uint64_t length) override {
    static constexpr std::array<uint8_t, 8192> kZeros{};
    std::array<iovec, 128> vectors{};
    int count = 0;
    for (iovec& vector : vectors) {
      if (length == 0) break;
      vector = {const_cast<uint8_t*>(kZeros.data()), std::min<uint64_t>(length, kZeros.size())};
      length -= vector.iov_len;
      ++count;
    }
    return Result(file_.Change([&](int file) {
      return pwritev(file, vectors.data(), count, static_cast<off_t>(offset));
    }));
  }

  IoResult Allocate(uint64_t offset, uint64_t length) override {
    return Result(file_.Change([&](int file) {
      return fallocate(file, 0, static_cast<off_t>(offset), static_cast<off_t>(length));
    }));
  }

  IoResult Truncate(uint64_t length) override {
    return Result(
        file_.Change([&](int file) { return ftruncate(file, static_cast<off_t>(length)); }));
  }

  IoResult Size() override {
    struct stat status{};
    return file_.Use([&](int file) { return fstat(file, &status); }) < 0 ? -errno : status.st_size;
  }

  void StartWriteback(uint64_t offset, uint64_t length) override {
    // Without the flags that wait, it leaves any error for the sync to report.
    file_.Use([&](int file) {
      return sync_file_range(file, static_cast<off_t>(offset), static_cast<off_t>(length),
                             SYNC_FILE_RANGE_WRITE);
    });
  }

  IoResult Sync(const char* /*site*/) override {
    AnnounceSleep();
    return Result(file_.Sync());
  }

 private:
  DescriptorPool::Member file_;
};

class PosixTask final : public Task {
 public:
  explicit PosixTask(std::function<void()> body) : thread_(std::move(body)) {}

 private:
  std::jthread thread_;
};

class PosixEnv final : public Env {
 public:
  PosixEnv(std::string directory, int lock)
      : directory_(std::move(directory)),
        root_(OpenDirectoryAt(AT_FDCWD, directory_)),
        descriptors_(root_.get()) {
    if (root_.get() < 0) {
      throw Error(ErrorCode::kForeignDirectory, "{}",
                  SystemError("open the data directory", directory_, errno).what());
    }
    if (flock(root_.get(), lock | LOCK_NB) == 0) return;
    if (errno != EWOULDBLOCK) throw SystemError("lock", directory_, errno);
    throw Error(ErrorCode::kInUse, "\"{}\" is in use by another process; wait for it to end",
                directory_);
  }

  IoResult Open(const std::string& path, OpenMode mode, std::unique_ptr<File>& file) override {
    const int flags = O_RDWR | O_CLOEXEC | (mode == OpenMode::kCreate ? O_CREAT : 0);
    Descriptor descriptor(openat(root_.get(), path.c_str(), flags, S_IRUSR | S_IWUSR));
    if (descriptor.get() < 0) return -errno;
    // The other files are few, and some are renamed or removed while they are open.
    const bool is_segment =
        ParseSegmentName(std::string_view(path).substr(path.rfind('/') + 1)).has_value();
    file = std::make_unique<PosixFile>(descriptors_, std::move(descriptor), is_segment ? path : "");
    return 0;
  }

  IoResult MakeDirectory(const std::string& path) override {
    return Result(mkdirat(root_.get(), path.c_str(), S_IRWXU));
  }

  IoResult List(const std::string& path, std::vector<std::string>& names) override {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(Locate(path), error), end;
         !error && entry != end; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    return -error.value();
  }

  IoResult Rename(const std::string& from, const std::string& to) override {
    return Result(renameat(root_.get(), from.c_str(), root_.get(), to.c_str()));
  }

  IoResult Remove(const std::string& path) override {
    return Result(unlinkat(root_.get(), path.c_str(), 0));
  }

  IoResult SyncDirectory(const std::string& path, const char* /*site*/) override {
    return SyncDirectoryAt(root_.get(), path);
  }

  std::string Locate(const std::string& path) const override {
    return path == "." ? directory_ : (std::filesystem::path(directory_) / path).string();
  }

  std::unique_ptr<Task> Spawn(std::string_view /*name*/, std::function<void()> body) override {
    return std::make_unique<PosixTask>(std::move(body));
  }

  void Wait(const WaitWord& word, uint32_t expected, uint64_t timeout_us) override {
    constexpr uint64_t kSecondUs = 1'000'000;
    const timespec timeout{static_cast<time_t>(timeout_us / kSecondUs),
                           static_cast<long>(timeout_us % kSecondUs * 1000)};
    AnnounceSleep();
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected,
            timeout_us == kForever ? nullptr : &timeout);
  }

  void WakeAll(const WaitWord& word) override {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  uint64_t Random() override {
    uint64_t value = 0;
    if (getentropy(&value, sizeof(value)) < 0) throw SystemError("read", "getentropy", errno);
    return value;
  }

 private:
  std::string directory_;
  Descriptor root_;
  DescriptorPool descriptors_;
};

}  // namespace

std::unique_ptr<Env> OpenPosixEnv(const std::string& directory) {
  if (mkdir(directory.c_str(), S_IRWXU) < 0 && errno != EEXIST) {
    throw Error(ErrorCode::kForeignDirectory, "{}",
                SystemError("create the data directory", directory, errno).what());
  }
  auto env = std::make_unique<PosixEnv>(directory, LOCK_EX);
  // Guards against a power loss that takes the directory's own name, and every commit with it.
  // Whoever made the directory may not have synced it, so this is done at each start.
  const IoResult synced = env->SyncDirectory("..", "parent");
  if (synced < 0 && synced != -EACCES && synced != -EINVAL) {
    throw SystemError("sync", env->Locate(".."), static_cast<int>(-synced));
  }
  return env;
}

std::unique_ptr<Env> OpenPosixEnvForReading(const std::string& directory) {
  return std::make_unique<PosixEnv>(directory, LOCK_SH);
}

}  // namespace unplug::engine
