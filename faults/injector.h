// Makes chosen file calls of a live workload fail.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "faults/fault.h"
#include "faults/file_content.h"

namespace unplug::faults {

enum class Call : uint8_t { kRead, kWrite, kAllocate, kTruncate, kSync, kOpen, kRename, kRemove };
inline constexpr size_t kCallKinds = 8;

enum class Mishap : uint8_t {
  kNoSpace,      // ENOSPC; the first of several lets a part of the call through
  kIoError,      // EIO; from a sync, the fault fsync-error
  kInterrupted,  // EINTR
  kShort,        // reads and writes; a write stops at a sector boundary
  kUnsupported,  // EOPNOTSUPP from fallocate
  kDropped,      // a sync that reports success and does nothing
};

// Plain data: `count` calls of one kind in a row, from the `first` one on, meet the mishap.
struct Injection {
  Call call{};
  Mishap mishap{};
  uint32_t first = 0;
  uint32_t count = 1;
};

constexpr Fault FaultOf(Call call, Mishap mishap) {
  if (mishap == Mishap::kDropped) return Fault::kDropFsync;
  return call == Call::kSync && mishap != Mishap::kInterrupted ? Fault::kFsyncError
                                                               : Fault::kIoError;
}

// Whether a kernel could do this.
constexpr bool IsPossible(const Injection& injection) {
  switch (injection.mishap) {
    case Mishap::kShort:
      return injection.call == Call::kRead || injection.call == Call::kWrite;
    case Mishap::kUnsupported:
      return injection.call == Call::kAllocate;
    case Mishap::kDropped:
      return injection.call == Call::kSync;
    case Mishap::kInterrupted:
      return injection.count <= 100;
    default:
      return true;
  }
}

// The length of a short write: about half, ending on a sector boundary, since only rot tears inside
// a sector.
constexpr uint64_t Shortened(uint64_t offset, uint64_t length) {
  return std::min(length,
                  (offset + length / 2) / kSectorBytes * kSectorBytes + kSectorBytes - offset);
}

// Zero for a call that is short or dropped.
constexpr int ErrorOf(Mishap mishap) {
  return std::array{ENOSPC, EIO, EINTR, 0, EOPNOTSUPP, 0}.at(static_cast<size_t>(mishap));
}

class Injector {
 public:
  explicit Injector(std::vector<Injection> plan) : plan_(std::move(plan)) {}

  // Adds to the plan: the next `count` such calls meet the mishap.
  void Add(Call call, Mishap mishap, uint32_t count) {
    Add({call, mishap, CallsSoFar(call), count});
  }

  void Add(const Injection& injection) { plan_.push_back(injection); }
  uint32_t CallsSoFar(Call call) const { return calls_.at(static_cast<size_t>(call)); }

  // Counts a call, and says what happens to it.
  std::optional<Mishap> Next(Call call) {
    const uint32_t number = calls_.at(static_cast<size_t>(call))++;
    for (const Injection& injection : plan_) {
      if (injection.call != call || number < injection.first ||
          number - injection.first >= injection.count)
        continue;
      const bool fills_up =
          injection.mishap == Mishap::kNoSpace && injection.count > 1 && number == injection.first;
      return fills_up && call == Call::kWrite ? Mishap::kShort : injection.mishap;
    }
    return std::nullopt;
  }

 private:
  std::vector<Injection> plan_;
  std::array<uint32_t, kCallKinds> calls_{};
};

}  // namespace unplug::faults
