// A sliding window over COPY's input.
#pragma once

#include <algorithm>
#include <utility>

#include "engine/copy/copy_options.h"

namespace unplug::engine {

// Views into the window stay valid until the next ReadMore or Ensure.
class InputWindow {
 public:
  explicit InputWindow(CopyInput& input) : input_(input) {}

  // Returns what has been read and not consumed.
  std::string_view data() const { return AsText(Bytes(buffer_).subspan(start_, end_ - start_)); }
  // Returns the place in the input at which data() starts.
  uint64_t offset() const { return offset_; }

  void Consume(size_t bytes) {
    start_ += bytes;
    offset_ += bytes;
  }

  // Reads more, and returns false at the end of the input.
  bool ReadMore() {
    if (ended_) return false;
    if (buffer_.size() - end_ < kMinReadBytes) MakeRoom();
    const size_t count = input_.Read(MutableBytes(buffer_).subspan(end_));
    end_ += count;
    ended_ = count == 0;
    return !ended_;
  }

  // Reads until it has enough, and returns false if the input ends before the window holds this
  // many bytes.
  bool Ensure(size_t bytes) {
    while (end_ - start_ < bytes) {
      if (!ReadMore()) return false;
    }
    return true;
  }

 private:
  static constexpr size_t kMinReadBytes = size_t{32} * 1024;

  void MakeRoom() {
    if (start_ > 0) std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
    buffer_.resize(std::max(buffer_.size(), 2 * (end_ + kMinReadBytes)));
  }

  CopyInput& input_;
  ByteBuffer buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
  uint64_t offset_ = 0;
  bool ended_ = false;
};

}  // namespace unplug::engine
