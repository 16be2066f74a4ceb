// The ten faults.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace unplug::faults {

enum class Fault : uint8_t {
  // A target must keep every promise under these.
  kLose,        // unsynced operations are gone
  kTear,        // an unsynced write persists in part
  kTruncate,    // a file ends early, or its unsynced tail holds zeros
  kKill,        // the process dies, and the page cache survives
  kIoError,     // a call fails, is interrupted or is short
  kFsyncError,  // an fsync fails, and marks the dirty pages clean
  // Under these the disk lies.
  kDropFsync,  // an fsync reports success and does nothing
  kChop,       // a file is cut at any byte
  kRot,        // a durable sector is damaged, or a write tears inside a sector
  kGarbage,    // an unsynced append holds stale bytes
};

inline constexpr std::array<std::string_view, 10> kFaultNames = {
    "lose",        "tear",       "truncate", "kill", "io-error",
    "fsync-error", "drop-fsync", "chop",     "rot",  "garbage"};

inline constexpr auto kFaults = [] {
  std::array<Fault, kFaultNames.size()> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Fault>(i);
  return all;
}();

constexpr std::string_view NameOf(Fault fault) { return kFaultNames[static_cast<size_t>(fault)]; }

class FaultSet {
 public:
  constexpr FaultSet() = default;
  constexpr FaultSet(std::initializer_list<Fault> faults) {
    for (const Fault fault : faults) Add(fault);
  }
  static constexpr FaultSet All() {
    FaultSet all;
    for (const Fault fault : kFaults) all.Add(fault);
    return all;
  }

  constexpr void Add(Fault fault) { bits_ |= Bit(fault); }
  constexpr void Remove(Fault fault) { bits_ &= ~Bit(fault); }
  constexpr bool Has(Fault fault) const { return (bits_ & Bit(fault)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr FaultSet operator&(FaultSet other) const {
    other.bits_ &= bits_;
    return other;
  }
  friend constexpr bool operator==(FaultSet, FaultSet) = default;

 private:
  static constexpr uint32_t Bit(Fault fault) { return 1U << static_cast<uint32_t>(fault); }
  uint32_t bits_ = 0;
};

inline constexpr FaultSet kHonestFaults = {Fault::kLose, Fault::kTear,    Fault::kTruncate,
                                           Fault::kKill, Fault::kIoError, Fault::kFsyncError};

}  // namespace unplug::faults
