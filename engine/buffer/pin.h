// The guards for what a client holds on a buffer: a pin, its content lock, and I/O in progress.
#pragma once

#include <optional>

#include "engine/buffer/buffer.h"

namespace unplug::engine {

// What one client holds. Belongs to one task, and outlives its pins.
struct Holdings {
  uint32_t pins = 0;
  uint32_t content_locks = 0;
};

// Keeps a page in its buffer, and a heap page's tuples in their places. Also carries the content
// lock, which is needed to look at anything else, and releases both when destroyed.
class [[nodiscard]] Pin {
 public:
  Pin() = default;
  Pin(Pin&& other) noexcept { *this = std::move(other); }
  Pin& operator=(Pin&& other) noexcept;
  ~Pin() { Release(); }

  // Pins if the state is still `seen`, and raises the usage count up to `max_usage`.
  static Pin Try(Holdings& holdings, Buffer& buffer, uint32_t seen, uint32_t max_usage);

  void Release();
  explicit operator bool() const { return buffer_ != nullptr; }

  Buffer& buffer() const { return *buffer_; }
  BlockNumber block() const { return buffer_->tag().block; }
  // Returns the page's bytes. Needs the content lock, unless the buffer is still being filled.
  MutableBytes page() const {
    ENGINE_ASSERT(lock_ || (buffer_->state() & Buffer::kValid) == 0);
    return buffer_->page();
  }
  // Returns the error for a page whose contents make no sense.
  Error Corruption(std::string_view problem) const {
    return buffer_->tag().file->Corruption(block(), problem);
  }

  void Lock(LatchMode mode, Where where = Where::current());
  bool TryLock(LatchMode mode, Where where = Where::current());
  // Tries to take the cleanup lock. A cleanup lock is the exclusive lock while this is the only
  // pin. It allows moving tuples.
  bool TryLockForCleanup();
  void LockForCleanup();
  void Unlock();
  bool locked_exclusively() const { return lock_ && lock_.mode() == LatchMode::kExclusive; }

  // Notes that the page has changed. Needs the exclusive lock. Logged changes go through PageChange
  // instead.
  void MarkDirty() const;

 private:
  bool Adopt(LatchGuard lock, Where where);

  Holdings* holdings_ = nullptr;
  Buffer* buffer_ = nullptr;
  LatchGuard lock_;
};

// The right to fill or write a pinned buffer. Destroyed without Finish, it gives that right up, so
// that the next client tries again.
class [[nodiscard]] BufferIo {
 public:
  BufferIo(BufferIo&& other) noexcept : buffer_(std::exchange(other.buffer_, nullptr)) {}
  ~BufferIo() { End(0, 0); }

  // Both wait for another client's I/O, and return nothing if there is no more to do after it.
  static std::optional<BufferIo> StartFill(const Pin& pin);
  static std::optional<BufferIo> StartWrite(const Pin& pin);

  void FinishFill();
  void FinishWrite() { End(0, Buffer::kDirty); }
  // Forgets the I/O without ending it.
  void Leak() { buffer_ = nullptr; }

 private:
  explicit BufferIo(Buffer& buffer) : buffer_(&buffer) {}
  static std::optional<BufferIo> Start(Buffer& buffer, uint32_t flag, uint32_t value_when_done);
  void End(uint32_t set, uint32_t clear);

  Buffer* buffer_;
};

}  // namespace unplug::engine
