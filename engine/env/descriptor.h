// Owns a file descriptor.
#pragma once

#include <unistd.h>

#include <utility>

namespace unplug::engine {

class Descriptor {
 public:
  // Takes over a descriptor, which is negative for none.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace unplug::engine
