#include "engine/buffer/mapping_table.h"

#include <algorithm>
#include <bit>

namespace unplug::engine {
namespace {

constexpr uint32_t kMaxPartitions = 128;
constexpr uint32_t kBuffersPerPartition = 4;

}  // namespace

MappingTable::MappingTable(Env& env, uint32_t buffer_count)
    : env_(env), buckets_(std::bit_ceil(buffer_count)) {
  const uint32_t count = std::clamp(buffer_count / kBuffersPerPartition, 1U, kMaxPartitions);
  for (uint32_t i = 0; i < count; ++i) partitions_.emplace_back(env);
}

size_t MappingTable::BucketOf(const BufferTag& tag) const {
  const PageId id = tag.file->PageAt(tag.block);
  // Neighbouring blocks get neighbouring buckets, and so different partitions.
  const uint32_t fork_start = (id.relation.number * 3 + Raw(id.fork)) * 0x9e3779b1U;
  return (fork_start + Raw(id.block)) & (buckets_.size() - 1);
}

Buffer*& MappingTable::Head(size_t bucket, LatchMode mode) {
  ENGINE_ASSERT(LatchOf(bucket).IsHeld(mode));
  return buckets_[bucket];
}

Pin MappingTable::PinInBucket(Holdings& holdings, size_t bucket, const BufferTag& tag,
                              uint32_t max_usage) {
  for (Buffer* buffer = Head(bucket, LatchMode::kShared); buffer != nullptr;
       buffer = buffer->next_in_bucket_) {
    if (buffer->tag_ != tag) continue;
    for (;;) {
      if (Pin pin = Pin::Try(holdings, *buffer, buffer->state(), max_usage)) return pin;
    }
  }
  return {};
}

Pin MappingTable::Find(Holdings& holdings, const BufferTag& tag, uint32_t max_usage) {
  const size_t bucket = BucketOf(tag);
  const LatchGuard guard(LatchOf(bucket), LatchMode::kShared);
  return PinInBucket(holdings, bucket, tag, max_usage);
}

Pin MappingTable::Insert(Holdings& holdings, const BufferTag& tag, Pin& victim,
                         uint32_t max_usage) {
  const size_t bucket = BucketOf(tag);
  const LatchGuard guard(LatchOf(bucket));
  if (Pin existing = PinInBucket(holdings, bucket, tag, max_usage)) return existing;
  Buffer& buffer = victim.buffer();
  ENGINE_ASSERT((buffer.state() & Buffer::kTagged) == 0);
  buffer.tag_ = tag;
  buffer.next_in_bucket_ = std::exchange(Head(bucket, LatchMode::kExclusive), &buffer);
  buffer.Change([](uint32_t state) {
    return (state & ~Buffer::kUsageMask) | Buffer::kTagged | Buffer::kUsageOne;
  });
  return std::move(victim);
}

void MappingTable::Unlink(size_t bucket, Buffer& buffer) {
  Buffer** link = &Head(bucket, LatchMode::kExclusive);
  while (*link != &buffer) link = &(*link)->next_in_bucket_;
  *link = buffer.next_in_bucket_;
  env_.Report({.kind = EventKind::kEvict, .buffer = buffer.id()});
}

bool MappingTable::TryUnmap(const Pin& victim) {
  Buffer& buffer = victim.buffer();
  const size_t bucket = BucketOf(buffer.tag_);
  const LatchGuard guard(LatchOf(bucket));
  const uint32_t state = buffer.state();
  if (Buffer::Pins(state) != 1 || (state & Buffer::kDirty) != 0 || !buffer.TryChange(state, 1)) {
    return false;
  }
  Unlink(bucket, buffer);
  return true;
}

void MappingTable::DiscardIf(const std::function<bool(const BufferTag&)>& matches) {
  for (size_t bucket = 0; bucket < buckets_.size();) {
    LatchGuard guard(LatchOf(bucket));
    Buffer* buffer = Head(bucket, LatchMode::kShared);
    while (buffer != nullptr && !matches(buffer->tag_)) buffer = buffer->next_in_bucket_;
    if (buffer == nullptr) {
      ++bucket;
      continue;
    }
    const uint32_t state = buffer->state();
    if (Buffer::Pins(state) > 0) {
      guard.Release();
      env_.Hit(Probe::kDropWaitsForPin);
      buffer->WaitForChange(state);
    } else if (buffer->TryChange(state, 1)) {
      if ((state & Buffer::kDirty) != 0 && buffer->tag_.file->logged())
        env_.Report({.kind = EventKind::kChangesDropped, .page = buffer->page_id()});
      // The passing pin keeps the clock sweep away until the buffer is out of its chain.
      Unlink(bucket, *buffer);
      buffer->Change([](uint32_t pinned) { return pinned - 1; });
    }
  }
}

}  // namespace unplug::engine
