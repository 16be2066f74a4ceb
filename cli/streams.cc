#include "cli/streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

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

void FileInput::Seek(uint64_t offset) {
  if (lseek(fileno(file_.get()), static_cast<off_t>(offset), SEEK_SET) < 0)
    throw engine::SystemError("read", name_, errno);
}

class StandardInput::UpToMarker final : public engine::CopyInput {
 public:
  explicit UpToMarker(engine::InputWindow& window) : window_(window) {}

  size_t Read(format::MutableBytes into) override {
    window_.Ensure(1);
    // Stopping at the line end after any \. is harmless where that is no marker.
    const std::string_view data = window_.data().substr(0, into.size());
    const size_t marker = std::exchange(in_marker_, false) ? 0 : data.find("\\.");
    size_t end = marker == std::string_view::npos ? marker : data.find_first_of("\r\n", marker);
    in_marker_ = end == std::string_view::npos && (data.ends_with('\\') || data.ends_with('.'));
    if (end != std::string_view::npos) end += data.substr(end).starts_with("\r\n") ? 2 : 1;
    const size_t count = engine::MemoryInput(data.substr(0, end)).Read(into);
    window_.Consume(count);
    return count;
  }

 private:
  engine::InputWindow& window_;
  bool in_marker_ = false;  // the last read may have ended inside one
};

std::unique_ptr<engine::CopyInput> StandardInput::Reader() {
  return std::make_unique<UpToMarker>(window_);
}

void ReserveStandardStreams() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDWR);
  if (descriptor >= 0) close(descriptor);
}

void FileOutput::Write(std::string_view data) {
  if (!file_) file_ = Open(path_, "wbe", stdout);
  WriteAll(file_.get(), data, path_.empty() ? "standard output" : path_);
}

FilePtr Duplicate(int descriptor) {
  FilePtr file(fdopen(dup(descriptor), "w"), &std::fclose);
  if (!file) throw engine::SystemError("open", "a standard stream", errno);
  return file;
}

void FlushStandardOutput() { WriteAll(stdout, "", "standard output"); }

}  // namespace unplug::cli
