#include "engine/buffer/pin.h"

namespace unplug::engine {

Pin& Pin::operator=(Pin&& other) noexcept {
  Release();
  holdings_ = other.holdings_;
  buffer_ = std::exchange(other.buffer_, nullptr);
  lock_ = std::move(other.lock_);
  return *this;
}

Pin Pin::Try(Holdings& holdings, Buffer& buffer, uint32_t seen, uint32_t max_usage) {
  ENGINE_ASSERT(Buffer::Pins(seen) < Buffer::kPinMask);
  buffer.env().Preempt();
  Pin pin;
  if (buffer.TryChange(seen,
                       seen + 1 + (Buffer::Usage(seen) < max_usage ? Buffer::kUsageOne : 0))) {
    pin.holdings_ = &holdings;
    pin.buffer_ = &buffer;
    ++holdings.pins;
    buffer.env().Report({.kind = EventKind::kPin, .buffer = buffer.id()});
  }
  return pin;
}

void Pin::Release() {
  if (buffer_ == nullptr) return;
  Unlock();
  buffer_->env().Report({.kind = EventKind::kUnpin, .buffer = buffer_->id()});
  --holdings_->pins;
  std::exchange(buffer_, nullptr)->Change([](uint32_t state) { return state - 1; });
}

void Pin::Lock(LatchMode mode, Where where) {
  ENGINE_ASSERT(!lock_);
  Adopt(LatchGuard(buffer_->content(), mode, where), where);
}

bool Pin::TryLock(LatchMode mode, Where where) {
  ENGINE_ASSERT(!lock_);
  return Adopt(LatchGuard::Try(buffer_->content(), mode, where), where);
}

bool Pin::Adopt(LatchGuard lock, Where where) {
  if (!lock) return false;
  lock_ = std::move(lock);
  ++holdings_->content_locks;
  buffer_->env().Report(
      {.kind = EventKind::kContentLock, .buffer = buffer_->id(), .bytes = buffer_->page()}, where);
  return true;
}

bool Pin::TryLockForCleanup() {
  if (TryLock(LatchMode::kExclusive)) {
    // A scan reads its tuples under a pin alone, so no other pin may exist while they move.
    if (Buffer::Pins(buffer_->state()) == 1 || buffer_->env().HasBug(Bug::kPruneWhilePinned))
      return true;
    Unlock();
  }
  buffer_->env().Hit(Probe::kCleanupLockFailed);
  return false;
}

void Pin::LockForCleanup() {
  while (!TryLockForCleanup()) {
    const uint32_t state = buffer_->state();
    if (Buffer::Pins(state) > 1) buffer_->WaitForChange(state);
  }
}

void Pin::Unlock() {
  if (!lock_) return;
  buffer_->env().Report({.kind = EventKind::kContentUnlock,
                         .buffer = buffer_->id(),
                         .count = locked_exclusively() && (buffer_->state() & Buffer::kDirty) != 0,
                         .bytes = buffer_->page()});
  lock_.Release();
  --holdings_->content_locks;
}

void Pin::MarkDirty() const {
  ENGINE_ASSERT(locked_exclusively());
  buffer_->env().Preempt();
  buffer_->Change([](uint32_t state) { return state | Buffer::kDirty; });
}

std::optional<BufferIo> BufferIo::Start(Buffer& buffer, uint32_t flag, uint32_t value_when_done) {
  for (;;) {
    buffer.env().Preempt();
    const uint32_t state = buffer.state();
    if ((state & flag) == value_when_done) return std::nullopt;
    if ((state & Buffer::kIo) != 0) {
      buffer.env().Hit(Probe::kWaitForIo);
      buffer.WaitForChange(state);
    } else if (buffer.TryChange(state, state | Buffer::kIo)) {
      buffer.env().Report({.kind = EventKind::kIoStart,
                           .buffer = buffer.id(),
                           .page = buffer.page_id(),
                           .count = buffer.tag().file->persistence() == Persistence::kTemporary});
      return BufferIo(buffer);
    }
  }
}

std::optional<BufferIo> BufferIo::StartFill(const Pin& pin) {
  return Start(pin.buffer(), Buffer::kValid, Buffer::kValid);
}

std::optional<BufferIo> BufferIo::StartWrite(const Pin& pin) {
  return Start(pin.buffer(), Buffer::kDirty, 0);
}

void BufferIo::FinishFill() {
  buffer_->env().Preempt();
  buffer_->env().Report({.kind = EventKind::kValid,
                         .buffer = buffer_->id(),
                         .page = buffer_->page_id(),
                         .count = buffer_->content().IsHeld(LatchMode::kExclusive),
                         .bytes = buffer_->page()});
  End(Buffer::kValid, 0);
}

void BufferIo::End(uint32_t set, uint32_t clear) {
  if (buffer_ == nullptr) return;
  buffer_->env().Report({.kind = EventKind::kIoEnd, .buffer = buffer_->id()});
  std::exchange(buffer_, nullptr)->Change([&](uint32_t state) {
    return (state | set) & ~(clear | Buffer::kIo);
  });
}

}  // namespace unplug::engine
