#include "fuzz/targets/process/command_input.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "faults/system/output_capture.h"

namespace unplug::fuzz {
namespace {

// Takes a descriptor from OpenInput, and gives its file this text.
void FillInput(const faults::Descriptor& input, const std::string& text) {
  const faults::Descriptor file(faults::Checked(
      open(input.path().c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC), "write an input"));
  faults::WriteAt(file.get(), 0, {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

}  // namespace

faults::Descriptor OpenInput(const std::string& text) {
  if (text.empty()) return faults::Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const faults::Descriptor file(
      faults::Checked(memfd_create("unplug-input", MFD_CLOEXEC), "make a file"));
  FillInput(file, text);
  return faults::Descriptor(
      faults::Checked(open(file.path().c_str(), O_RDONLY | O_CLOEXEC), "open an input"));
}

faults::Descriptor CommandInput::Open() {
  if (!takes_turns_) return OpenInput(text_);
  faults::Descriptor input = faults::MakePipe().first;
  Refill(input);
  return input;
}

// A pipe that has come to its end goes on when it gets a new writer.
void CommandInput::Refill(const faults::Descriptor& input) {
  if (!takes_turns_) return FillInput(input, text_);
  pipe_ = faults::Descriptor(faults::Checked(
      open(input.path().c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "write an input"));
  // An earlier copy of the command may have left a line.
  for (std::array<char, 4096> left{}; read(pipe_.get(), left.data(), left.size()) > 0;) {
  }
  lines_fed_ = bytes_fed_ = 0;
}

void CommandInput::Feed(size_t lines_printed) {
  for (; pipe_ && lines_fed_ < lines_printed; ++lines_fed_) {
    if (bytes_fed_ == text_.size()) {
      pipe_ = {};
      return;
    }
    const size_t end = std::min(text_.find('\n', bytes_fed_), text_.size() - 1) + 1;
    faults::Checked(write(pipe_.get(), &text_[bytes_fed_], end - bytes_fed_), "write an input");
    bytes_fed_ = end;
  }
}

bool CommandInput::HasBeenRead(const faults::Descriptor& input) const {
  return takes_turns_ ? lines_fed_ > 0 : lseek(input.get(), 0, SEEK_CUR) > 0;
}

}  // namespace unplug::fuzz
