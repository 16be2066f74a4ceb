#include "engine/buffer/buffer_pool.h"

#include <algorithm>

#include "engine/storage/checksum.h"

namespace unplug::engine {
namespace {

constexpr uint32_t kMaxRingBuffers = 2048;
constexpr uint32_t kPoolShareOfRing = 8;

}  // namespace

Ring::Ring(const BufferPool& pool)
    : slots_(std::clamp(pool.size() / kPoolShareOfRing, 1U, kMaxRingBuffers)) {}

BufferPool::BufferPool(DataDirectory& directory, const Geometry& geometry, Wal& wal,
                       uint32_t buffer_count)
    : directory_(directory),
      geometry_(geometry),
      wal_(wal),
      pages_(std::make_unique_for_overwrite<PageBuffer[]>(buffer_count)),  // NOLINT(*-c-arrays)
      mapping_(directory.env(), buffer_count) {
  ENGINE_ASSERT(buffer_count > 0);
  for (uint32_t i = 0; i < buffer_count; ++i) buffers_.emplace_back(env(), BufferId{i}, pages_[i]);
}

Pin BufferPool::TakeFromRing(Holdings& holdings, Ring& ring) {
  ring.current_ = (ring.current_ + 1) % ring.slots_.size();
  Buffer* buffer = ring.slots_[ring.current_];
  if (buffer == nullptr) return {};
  const uint32_t state = buffer->state();
  // A higher usage count means that another client has use for the page.
  if (Buffer::Pins(state) > 0 || Buffer::Usage(state) > 1) return {};
  env().Hit(Probe::kRingReuse);
  return Pin::Try(holdings, *buffer, state, 0);
}

Pin BufferPool::Sweep(Holdings& holdings) {
  for (uint32_t pinned_in_a_row = 0; pinned_in_a_row < size();) {
    env().Preempt();
    Buffer& buffer = buffers_[clock_hand_++ % size()];
    const uint32_t state = buffer.state();
    if (Buffer::Pins(state) > 0) {
      ++pinned_in_a_row;
    } else if (Buffer::Usage(state) > 0) {
      buffer.TryChange(state, state - Buffer::kUsageOne);
      pinned_in_a_row = 0;
    } else if (Pin pin = Pin::Try(holdings, buffer, state, 0)) {
      return pin;
    }
  }
  env().Hit(Probe::kNoUnpinnedBuffer);
  throw Error(ErrorCode::kNoBuffer,
              "no unpinned buffers available; close cursors or use more buffers");
}

Pin BufferPool::TakeVictim(Holdings& holdings, Ring* ring) {
  // Each further round means that another client got work done with our candidate.
  for (;;) {
    Pin victim = ring != nullptr ? TakeFromRing(holdings, *ring) : Pin();
    if (!victim) victim = Sweep(holdings);
    Buffer& buffer = victim.buffer();
    if (ring != nullptr) ring->slots_[ring->current_] = &buffer;

    if ((buffer.state() & Buffer::kDirty) != 0) {
      // Waiting could deadlock: the holder may want a lock that our caller has.
      if (!victim.TryLock(LatchMode::kShared)) continue;
      env().Hit(Probe::kDirtyVictim);
      WritePage(victim);
      victim.Unlock();
    }
    if ((buffer.state() & Buffer::kTagged) == 0 || mapping_.TryUnmap(victim)) return victim;
    env().Hit(Probe::kVictimTakenBack);
  }
}

void BufferPool::WritePage(const Pin& pin) {
  std::optional<BufferIo> io = BufferIo::StartWrite(pin);
  if (!io) return;
  const BufferTag& tag = pin.buffer().tag();
  // Readers share the page, so the checksum goes into a copy.
  PageBuffer copy;
  CopyInto(copy, 0, pin.page());
  if (tag.file->logged()) {
    // A page that reached the disk ahead of its WAL would hold changes that recovery never hears
    // of.
    if (!env().HasBug(Bug::kPageBeforeWal)) wal_.Flush(PageLsn(copy));
    SealPage(pin.buffer().page_id(), copy);
  }
  // A page may hold a change that was never logged only once the engine has stopped.
  halt().Check();
  tag.file->Write(tag.block, copy);
  io->FinishWrite();
}

void BufferPool::WriteDirty(const std::vector<RelationPtr>& skipped) {
  Holdings holdings;
  for (Buffer& buffer : buffers_) {
    Pin pin;
    for (uint32_t state = buffer.state(); !pin && (state & Buffer::kDirty) != 0;
         state = buffer.state()) {
      pin = Pin::Try(holdings, buffer, state, 0);
    }
    if (!pin) continue;
    const RelationId owner = buffer.page_id().relation;
    if (std::ranges::any_of(skipped, [&](const RelationPtr& gone) { return gone->id() == owner; }))
      continue;
    pin.Lock(LatchMode::kShared);
    WritePage(pin);
  }
}

void BufferPool::Discard(const ForkFile& file, BlockNumber first) {
  mapping_.DiscardIf([&](const BufferTag& tag) { return tag.file == &file && tag.block >= first; });
}

void BufferPool::Discard(Relation& relation) {
  mapping_.DiscardIf(
      [&](const BufferTag& tag) { return tag.file == &relation.fork(tag.file->fork()); });
}

}  // namespace unplug::engine
