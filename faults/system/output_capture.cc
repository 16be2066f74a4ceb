#include "faults/system/output_capture.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

namespace unplug::faults {

std::pair<Descriptor, Descriptor> MakePipe() {
  std::array<int, 2> ends{};
  Checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

OutputCapture::OutputCapture(Kind kind, std::optional<uid_t> owner) {
  if (kind == Kind::kPipe) {
    std::tie(reading_end_, writing_end_) = MakePipe();
  } else {
    constexpr std::string_view kAction = "open a terminal (--stdout pipe needs none)";
    constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    reading_end_ = Descriptor(Checked(posix_openpt(kFlags), kAction));
    Checked(unlockpt(descriptor()), kAction);
    writing_end_ = Descriptor(Checked(ioctl(descriptor(), TIOCGPTPEER, kFlags), kAction));
    termios settings{};
    Checked(tcgetattr(writing_end(), &settings), kAction);
    cfmakeraw(&settings);
    Checked(tcsetattr(writing_end(), TCSANOW, &settings), kAction);
  }
  fcntl(descriptor(), F_SETFL, O_NONBLOCK);
  if (owner) std::ignore = fchown(writing_end(), *owner, -1);
  struct stat status{};
  fstat(writing_end(), &status);
  id_ = IdOf(status);
}

std::string OutputCapture::Read() const {
  std::array<char, 65'536> buffer;
  const ssize_t count = read(descriptor(), buffer.data(), buffer.size());
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

void KeepTail(std::string& tail, std::string_view more) {
  constexpr size_t kTailBytes = 4096;
  tail += more;
  tail.erase(0, tail.size() - std::min(tail.size(), kTailBytes));
}

}  // namespace unplug::faults
