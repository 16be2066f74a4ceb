#include "fuzz/cli/streams.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "engine/env/error.h"

namespace unplug::cli {
namespace {

FilePtr Open(const std::string& path, const char* mode, std::FILE* standard) {
  if (path.empty()) return {standard, [](std::FILE*) { return 0; }};
  FilePtr file(std::fopen(path.c_str(), mode), &std::fclose);
  if (!file) throw engine::SystemError("open", path, errno);
  return file;
}

void WriteAll(std::FILE* file, std::string_view data, const std::string& name) {
  if (std::fwrite(data.data(), 1, data.size(), file) != data.size() || std::fflush(file) != 0 ||
      std::ferror(file) != 0) {
    throw engine::SystemError("write", name, errno);
  }
}

}  // namespace

FileInput::FileInput(const std::string& path)
    : name_(path.empty() ? "standard input" : path), file_(Open(path, "rbe", stdin)) {}

size_t FileInput::Read(format::MutableBytes into) {
  const ssize_t count = read(fileno(file_.get()), into.data(), into.size());
  if (count < 0) throw engine::SystemError("read", name_, errno);
  return count;
}

void FileOutput::Write(std::string_view data) {
  if (!file_) file_ = Open(path_, "wbe", stdout);
  WriteAll(file_.get(), data, path_.empty() ? "standard output" : path_);
}

void FlushStandardOutput() { WriteAll(stdout, "", "standard output"); }

void WriteFileAtomically(const std::string& path, std::string_view contents) {
  const std::string temporary = fmt::format("{}.{}.new", path, getpid());
  const FilePtr file = Open(temporary, "wbxe", nullptr);
  try {
    WriteAll(file.get(), contents, temporary);
    // Guards against a power loss that keeps the new name and not the data.
    if (fsync(fileno(file.get())) != 0) throw engine::SystemError("sync", temporary, errno);
    if (std::rename(temporary.c_str(), path.c_str()) != 0)
      throw engine::SystemError("replace", path, errno);
  } catch (const engine::Error&) {
    unlink(temporary.c_str());
    throw;
  }
  const std::string directory = std::filesystem::absolute(path).parent_path();
  // Guards against a power loss that brings the old file back.
  if (fsync(fileno(Open(directory, "re", nullptr).get())) != 0 && errno != EINVAL)
    throw engine::SystemError("sync", directory, errno);
}

}  // namespace unplug::cli
