// Makes chosen file calls of a live workload fail.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <vector>

#include "faults/model/fault.h"
#include "faults/model/file_content.h"
#include "faults/model/image.h"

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
  // These begin at one call of a real process, and last until `count` calls have failed.
  kDiskFull,  // a write is short, and then each call that needs space on that disk gets ENOSPC
  kBadFile,   // each call of that kind on that file gets EIO
  kBadByte,   // a read is short, and each read that starts at the next byte gets EIO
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

constexpr bool IsLasting(InjectedError error) { return error >= InjectedError::kDiskFull; }

// Whether a kernel could do this.
constexpr bool IsPossible(const Injection& injection) {
  switch (injection.error) {
    case InjectedError::kShort:
      return injection.call == Call::kRead || injection.call == Call::kWrite;
    case InjectedError::kUnsupported:
      return injection.call == Call::kAllocate;
    case InjectedError::kDropped:
      return injection.call == Call::kSync;
    case InjectedError::kBadByte:
      return injection.call == Call::kRead;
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
  return std::array{ENOSPC, EIO, EINTR, 0, EOPNOTSUPP, 0, ENOSPC, EIO, EIO}.at(
      static_cast<size_t>(error));
}

class Journal;

// Returns the journal of a disk that drops the syncs that these injections say.
Journal WithDroppedSyncs(const Journal& journal, const std::vector<Injection>& injections);

// What the errors that last must know of a call.
struct CallFacts {
  Inode file{};
  uint8_t disk = 0;
  bool needs_space = false;
  // Of a read or a write. The length is zero unless the call can be made shorter.
  uint64_t offset = 0;
  uint64_t length = 0;
  bool stops_anywhere =
      false;  // a short read may end within a block; see Profile::interrupted_calls
};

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

  // Counts a call, and says what happens to it. That is never one of the errors that last, but what
  // such an error does to this call.
  std::optional<InjectedError> Next(Call call, const CallFacts& facts = {});
  // Returns the length that a call gets if it is short. That is its own if it cannot be shorter.
  uint64_t ShortLength(Call call, const CallFacts& facts) const;
  // Ends the error that lasts, as when someone has made room on the disk.
  void EndLastingError() { lasting_.reset(); }
  // Lets all further calls succeed.
  void Stop() {
    plan_.clear();
    lasting_.reset();
  }

 private:
  struct Lasting {
    Injection injection;  // its count is what is left
    CallFacts first;      // the call at which it began
    uint64_t bad_byte = 0;
    bool has_struck = false;
  };

  std::optional<InjectedError> NextOfLasting(Call call, const CallFacts& facts);

  std::vector<Injection> plan_;
  std::array<uint32_t, kCallKinds> calls_{};
  std::optional<Lasting> lasting_;
};

}  // namespace unplug::faults
