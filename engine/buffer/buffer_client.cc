#include "engine/buffer/buffer_client.h"

#include <algorithm>

#include "engine/storage/checksum.h"
#include "engine/storage/page.h"

namespace unplug::engine {
namespace {

constexpr uint32_t kMaxUsage = 5;

uint32_t MaxUsage(const Ring* ring) { return ring != nullptr ? 1 : kMaxUsage; }

LatchGuard LockForExtension(Env& env, ForkFile& file) {
  if (LatchGuard guard = LatchGuard::Try(file.extension_latch())) return guard;
  env.Hit(Probe::kConcurrentExtension);
  ++file.extension_waiters();
  LatchGuard guard(file.extension_latch());
  --file.extension_waiters();
  return guard;
}

}  // namespace

Pin BufferClient::Map(const BufferTag& tag, Ring* ring) {
  if (Pin pin = pool_.mapping_.Find(holdings_, tag, MaxUsage(ring))) return pin;
  Pin victim = pool_.TakeVictim(holdings_, ring);
  Pin pin = pool_.mapping_.Insert(holdings_, tag, victim, MaxUsage(ring));
  if (victim) env().Hit(Probe::kReadRace);
  return pin;
}

Pin BufferClient::Read(ForkFile& file, BlockNumber block, Ring* ring) {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancellation();
  Pin pin = Map({&file, block}, ring);
  std::optional<BufferIo> io = BufferIo::StartFill(pin);
  pool_.Count(ring, io ? IoCount::kReads : IoCount::kHits);
  if (io) {
    file.Read(block, pin.page());
    if (const char* damage = file.DamageOf(block, pin.page())) {
      pool_.directory().Refuse(pin.Corruption(damage));
      if (!IsSoundPage(file.PageAt(block), pin.page())) Zero(pin.page());
    }
    const Lsn newest = pool_.wal().EndOfLife(Load<PageHeader>(pin.page()).life);
    if (file.checksummed() && PageLsn(pin.page()) > newest) {
      pool_.directory().Refuse(pin.Corruption("is newer than the WAL"));
      SetPageLsn(pin.page(), newest);
    }
    io->FinishFill();
  }
  return pin;
}

Pin BufferClient::ReadForOverwrite(ForkFile& file, BlockNumber block, Ring* ring) {
  ENGINE_ASSERT(block < file.size());
  Pin pin = Map({&file, block}, ring);
  std::optional<BufferIo> io = BufferIo::StartFill(pin);
  // Locked before it is valid, so that nobody takes the zeros for the page.
  const bool lock_late = env().HasBug(Bug::kImageRestoreRacesReader);
  if (!lock_late) pin.Lock(LatchMode::kExclusive);
  if (io) {
    Zero(pin.page());
    io->FinishFill();
  }
  if (lock_late) pin.Lock(LatchMode::kExclusive);
  return pin;
}

std::vector<Pin> BufferClient::TakeZeroedVictims(uint32_t count, Ring* ring) {
  const uint32_t share = pool_.size() / pool_.clients_.load();
  const uint32_t limit = share > holdings_.pins ? share - holdings_.pins : 1;
  count = std::min(count, pool_.extension_blocks_);
  if (count > limit) env().Hit(Probe::kPinLimit);
  std::vector<Pin> victims;
  while (victims.size() < std::min(count, limit)) {
    victims.push_back(pool_.TakeVictim(holdings_, ring));
    Zero(victims.back().page());
  }
  return victims;
}

BufferClient::Extension BufferClient::Extend(ForkFile& file, uint32_t count, BlockNumber limit,
                                             Ring* ring) {
  ENGINE_ASSERT(count > 0);
  const BlockNumber size_before_lock = file.size();
  // The slow part, which may write pages and flush the WAL, comes before the lock.
  std::vector<Pin> pins = TakeZeroedVictims(count, ring);
  std::vector<BufferIo> ios;
  ios.reserve(pins.size());

  LatchGuard lock = LockForExtension(env(), file);
  // Another client may have extended the file meanwhile, and filled those blocks.
  const BlockNumber first = env().HasBug(Bug::kExtendStaleSize) ? size_before_lock : file.size();
  if (first >= limit) {
    env().Hit(Probe::kExtensionOvertaken);
    return {Pin(), 0};
  }
  count = std::min(static_cast<uint32_t>(pins.size()), limit - first);
  // The buffers are mapped first, with their I/O in progress. Whoever sees the new size then waits
  // for them, and cannot read a block on its own and change it behind our back.
  const bool grow_first = env().HasBug(Bug::kExtendUnmapped);
  if (grow_first) file.Grow(first, count);
  for (uint32_t i = 0; i < count; ++i) {
    Pin victim = std::move(pins[i]);
    pins[i] = pool_.mapping_.Insert(holdings_, {&file, first + i}, victim, MaxUsage(ring));
    std::optional<BufferIo> io = BufferIo::StartFill(pins[i]);
    const bool nobody_has_used_the_new_block = io.has_value();
    ENGINE_ASSERT(nobody_has_used_the_new_block);
    ios.push_back(std::move(*io));
    if (victim) {
      // Only a failed extension leaves a buffer past the end of a file.
      env().Hit(Probe::kExtensionRetried);
      Zero(pins[i].page());
    }
  }
  try {
    if (!grow_first) file.Grow(first, count);
  } catch (const Error&) {
    // The guards end the I/Os. Left in progress, they would block the next extension for ever.
    if (env().HasBug(Bug::kFailedExtendLeaksIo)) std::ranges::for_each(ios, &BufferIo::Leak);
    throw;
  }
  env().Report({.kind = EventKind::kExtend, .page = file.PageAt(first), .count = count});
  pool_.Count(ring, IoCount::kExtends, count);
  lock.Release();

  // The caller initialises the first page. Were it valid before it is locked, vacuum could offer it
  // to another client first, whose rows would then be wiped.
  const bool lock_late = env().HasBug(Bug::kExtendRacesVacuum);
  if (!lock_late) pins[0].Lock(LatchMode::kExclusive);
  for (BufferIo& io : ios) io.FinishFill();
  if (lock_late) pins[0].Lock(LatchMode::kExclusive);
  return {std::move(pins[0]), count};
}

BufferClient::Extension BufferClient::ExtendBy(ForkFile& file, uint32_t count, Ring* ring) {
  Extension extension = Extend(file, count, BlockNumber{UINT32_MAX}, ring);
  if (extension.count == 0) throw Error(ErrorCode::kLimit, "a table cannot grow past 32 TiB");
  return extension;
}

void BufferClient::ExtendTo(ForkFile& file, BlockNumber size) {
  for (BlockNumber now = file.size(); now < size; now = file.size()) {
    Extend(file, size - now, size, nullptr);
  }
}

}  // namespace unplug::engine
