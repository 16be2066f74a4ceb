#include "fuzz/case/stored_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include "faults/system/descriptor.h"
#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"

namespace unplug::fuzz {
namespace {

namespace fs = std::filesystem;
using faults::ThrowErrno;

std::unique_ptr<std::FILE, int (*)(std::FILE*)> Open(const std::string& path, const char* mode) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) ThrowErrno("open", path);
  return {file, &std::fclose};
}

}  // namespace

void SyncDirectory(const std::string& path) {
  if (fsync(fileno(Open(path, "re").get())) != 0 && errno != EINVAL) ThrowErrno("sync", path);
}

std::string ReadWholeFile(const std::string& path, size_t max_bytes) try {
  const auto file = Open(path, "rbe");
  std::string bytes;
  std::string chunk(size_t{1} << 20, '\0');
  const size_t known_size = fs::is_regular_file(path) ? fs::file_size(path) : 0;
  while (std::max(known_size, bytes.size()) <= max_bytes) {
    const ssize_t count = read(fileno(file.get()), chunk.data(), chunk.size());
    if (count < 0) ThrowErrno("read", path);
    if (count == 0) return bytes;
    bytes.append(chunk, 0, count);
  }
  throw BadInput(fmt::format("\"{}\" is larger than the limit of {} MiB", path, max_bytes >> 20));
} catch (const std::system_error& error) {
  throw BadInput(error.what());
}

std::string ReadTextFile(const std::string& path, size_t max_bytes) try {
  return std::string(WithoutByteOrderMark(ReadWholeFile(path, max_bytes)));
} catch (const BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
}

void PrepareDirectory(const std::string& path) {
  std::error_code error;
  fs::path so_far;
  for (const fs::path& part : fs::absolute(path)) {
    // Guards against a power loss that takes the directory, with all that was made durable in it.
    if (fs::create_directory(so_far / part, error)) SyncDirectory(so_far);
    so_far /= part;
  }
  if (!error && access(path.c_str(), W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error)
    throw BadInput(
        fmt::format("cannot write to \"{}\": {}; name another directory", path, error.message()));
}

void WriteFileAtomically(const std::string& path, std::string_view contents) {
  WriteFileAtomically(
      path, [&](std::FILE* file) { std::fwrite(contents.data(), 1, contents.size(), file); });
}

void WriteFileAtomically(const std::string& path, const std::function<void(std::FILE*)>& write) {
  const fs::path whole = fs::absolute(path);
  // Always the same name, so that what a kill leaves is gone after the next write.
  const std::string temporary =
      whole.parent_path() / fmt::format(".{}.unplug-new", whole.filename().string());
  unlink(temporary.c_str());
  const int descriptor = faults::Checked(
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR), "write",
      path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(descriptor, "wb"),
                                                             &std::fclose);
  try {
    write(file.get());
    if (std::ferror(file.get()) != 0 || std::fflush(file.get()) != 0) ThrowErrno("write", path);
    // Guards against a power loss that keeps the new name and not the data.
    if (fsync(fileno(file.get())) != 0) ThrowErrno("sync", path);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) ThrowErrno("replace", path);
  } catch (const std::exception&) {
    unlink(temporary.c_str());
    throw;
  }
  // Guards against a power loss that brings the old file back.
  SyncDirectory(whole.parent_path());
}

}  // namespace unplug::fuzz
