// An open file descriptor, and the errors of system calls.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "faults/model/hash.h"

namespace unplug::faults {

// Throws std::system_error from errno, saying "could not" do this, to the named thing.
[[noreturn]] inline void ThrowErrno(std::string_view action, std::string_view name = {}) {
  const int error = errno;
  const std::string object = name.empty() ? "" : " \"" + std::string(name) + '"';
  throw std::system_error(error, std::generic_category(),
                          "could not " + std::string(action) + object);
}

// Passes on the result of a system call, unless it is negative.
template <typename Result>
Result Checked(Result result, std::string_view action, std::string_view name = {}) {
  if (result < 0) ThrowErrno(action, name);
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  // Takes a failed call's -1 too.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  // Returns a path that leads to the open file, whatever has become of its names.
  std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

 private:
  int number_ = -1;
};

// Lets this process open as many files as its hard limit allows.
inline void RaiseOpenFileLimit() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// Returns the bytes read, which are fewer than asked only at the end of the file.
inline size_t ReadAt(int file, uint64_t offset, MutableBytes into) {
  size_t done = 0;
  for (ssize_t count = 1; done < into.size() && count > 0; done += count) {
    count = Checked(pread(file, &into[done], into.size() - done, static_cast<off_t>(offset + done)),
                    "read a file");
  }
  return done;
}

inline void WriteAt(int file, uint64_t offset, Bytes data) {
  for (size_t done = 0; done < data.size();) {
    done +=
        Checked(pwrite(file, &data[done], data.size() - done, static_cast<off_t>(offset + done)),
                "write a file");
  }
}

}  // namespace unplug::faults
