// Counts of the engine's I/O and waits, since it was opened.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "engine/format/ids.h"

namespace unplug::engine {

enum class IoContext : uint8_t { kNormal, kBulkRead, kBulkWrite, kVacuum, kCheckpoint, kLocal };
inline constexpr std::array<std::string_view, 6> kIoContextNames = {
    "normal", "bulkread", "bulkwrite", "vacuum", "checkpoint", "local"};

enum class IoCount : uint8_t { kHits, kReads, kWrites, kExtends, kEvictions, kFsyncs };
inline constexpr std::array<std::string_view, 6> kIoCountNames = {"hits",    "reads",     "writes",
                                                                  "extends", "evictions", "fsyncs"};

enum class Activity : uint8_t {
  kWalRecords,
  kWalImages,
  kWalBytes,
  kWalSyncs,
  kPhysicalLogBytes,
  kPhysicalLogSyncs,
  kTableScans,
  kIndexScans,
  kSnapshotsTaken,
  kSnapshotsBuilt,
};
inline constexpr std::array<std::string_view, 10> kActivityNames = {
    "wal_records",        "wal_images",  "wal_bytes",   "wal_syncs",       "physical_log_bytes",
    "physical_log_syncs", "table_scans", "index_scans", "snapshots_taken", "snapshots_built"};

enum class WaitEvent : uint8_t {
  kLatch,
  kBufferContent,
  kBufferIo,
  kExtension,
  kWalWrite,
  kTableLock,
  kFileRead,
  kFileWrite,
  kFileSync,
};
inline constexpr std::array<std::string_view, 9> kWaitEventNames = {
    "latch",      "buffer_content", "buffer_io",  "extension", "wal_write",
    "table_lock", "file_read",      "file_write", "file_sync"};

// Safe to use from any task, and never a point at which one is preempted.
class Statistics {
 public:
  struct Waits {
    std::atomic<uint64_t> waiting{0};  // tasks, now
    std::atomic<uint64_t> begun{0};
    std::atomic<uint64_t> samples{0};
  };

  // Marks the calling task as waiting, for as long as it lives.
  class [[nodiscard]] Wait {
   public:
    Wait(Statistics& statistics, WaitEvent event) : waits_(statistics.waits_[format::Raw(event)]) {
      Bump(waits_.begun, 1);
      Bump(waits_.waiting, 1);
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { waits_.waiting.fetch_sub(1, std::memory_order_relaxed); }

   private:
    Waits& waits_;
  };

  void Add(IoContext context, IoCount count, uint64_t amount = 1) {
    Bump(io_[format::Raw(context)][format::Raw(count)], amount);
  }
  void Add(Activity activity, uint64_t amount = 1) {
    Bump(activity_[format::Raw(activity)], amount);
  }
  // Adds a sample for each task that is waiting now.
  void Sample() {
    for (Waits& waits : waits_) Bump(waits.samples, waits.waiting.load());
  }

  uint64_t Get(IoContext context, IoCount count) const {
    return io_[format::Raw(context)][format::Raw(count)];
  }
  uint64_t Get(Activity activity) const { return activity_[format::Raw(activity)]; }
  const Waits& Get(WaitEvent event) const { return waits_[format::Raw(event)]; }

 private:
  static void Bump(std::atomic<uint64_t>& count, uint64_t amount) {
    count.fetch_add(amount, std::memory_order_relaxed);
  }

  std::array<std::array<std::atomic<uint64_t>, kIoCountNames.size()>, kIoContextNames.size()> io_{};
  std::array<std::atomic<uint64_t>, kActivityNames.size()> activity_{};
  std::array<Waits, kWaitEventNames.size()> waits_{};
};

}  // namespace unplug::engine
