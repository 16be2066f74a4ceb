// Makes chosen file calls of a live workload fail.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "faults/model/fault.h"
#include "faults/model/file_content.h"

namespace unplug::faults {

enum class Call : uint8_t { kRead, kWrite, kAllocate, kTruncate, kSync, kOpen, kRename, kRemove };
inline constexpr size_t kCallKinds = 8;

enum class InjectedError : uint8_t {
  kNoSpace,      // ENOSPC; the first of several lets a part of the call through
  kIoError,      // EIO; from a sync, the fault fsync-error
  kInterrupted,  // EINTR
  kShort,        // reads and writes; a write stops at a sector boundary
  kUnsupported,  // EOPNOTSUPP from fallocate
  kDropped,      // a sync that reports success and does nothing
};

// Plain data: `count` calls of one kind in a row, from the `first` one on, meet the error.
struct Injection {
  // Whether it is for the call of its kind that has this number.
  bool Covers(uint32_t number) const { return number >= first && number - first < count; }

  Call call{};
  InjectedError error{};
  uint32_t first = 0;
  uint32_t count = 1;
};

constexpr Fault FaultOf(Call call, InjectedError error) {
  if (error == InjectedError::kDropped) return Fault::kDropFsync;
  return call == Call::kSync && error != InjectedError::kInterrupted ? Fault::kFsyncError
                                                                     : Fault::kIoError;
}

// Whether a kernel could do this.
constexpr bool IsPossible(const Injection& injection) {
  switch (injection.error) {
    case InjectedError::kShort:
      return injection.call == Call::kRead || injection.call == Call::kWrite;
    case InjectedError::kUnsupported:
      return injection.call == Call::kAllocate;
    case InjectedError::kDropped:
      return injection.call == Call::kSync;
    case InjectedError::kInterrupted:
      return injection.count <= 100;
    default:
      return true;
  }
}

// Returns the length of a short write: about half, ending on a sector boundary, since only rot
// tears inside a sector.
constexpr uint64_t Shortened(uint64_t offset, uint64_t length) {
  return std::min(length,
                  (offset + length / 2) / kSectorBytes * kSectorBytes + kSectorBytes - offset);
}

// Returns its errno, which is zero for a call that is short or dropped.
constexpr int ErrorOf(InjectedError error) {
  return std::array{ENOSPC, EIO, EINTR, 0, EOPNOTSUPP, 0}.at(static_cast<size_t>(error));
}

class Injector {
 public:
  // Leaves out the dropped syncs. No workload can notice one, so they are put into its journal
  // later.
  explicit Injector(std::vector<Injection> plan) : plan_(std::move(plan)) {
    std::erase_if(plan_, [](const Injection& one) { return one.error == InjectedError::kDropped; });
  }

  // Adds to the plan: the next `count` such calls meet the error.
  void Add(Call call, InjectedError error, uint32_t count) {
    Add({call, error, CallsSoFar(call), count});
  }

  void Add(const Injection& injection) { plan_.push_back(injection); }
  uint32_t CallsSoFar(Call call) const { return calls_.at(static_cast<size_t>(call)); }

  // Counts a call, and says what happens to it.
  std::optional<InjectedError> Next(Call call) {
    const uint32_t number = calls_.at(static_cast<size_t>(call))++;
    for (const Injection& injection : plan_) {
      if (injection.call != call || !injection.Covers(number)) continue;
      const bool fills_up = injection.error == InjectedError::kNoSpace && injection.count > 1 &&
                            number == injection.first;
      return fills_up && call == Call::kWrite ? InjectedError::kShort : injection.error;
    }
    return std::nullopt;
  }

 private:
  std::vector<Injection> plan_;
  std::array<uint32_t, kCallKinds> calls_{};
};

}  // namespace unplug::faults
