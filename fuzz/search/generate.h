// Makes the run for a seed.
#pragma once

#include "fuzz/search/target.h"

namespace unplug::fuzz {

inline constexpr std::array kCommonProfiles = {"ext4", "xfs", "btrfs"};

struct FaultLimits {
  faults::FaultSet faults = faults::FaultSet::All();
  const faults::Profile* profile = &faults::kPosix;
  std::string omitted_sync;
  bool draws_profile = false;  // each run then draws one of kCommonProfiles in its place
};

// Returns the run for this seed. The target supplies knobs and operations. The run switches off a
// random share of the faults, and gives each life a schedule, injected errors and a way to spread
// its crash states.
Run GenerateRun(const Target& target, uint64_t seed, const FaultLimits& limits);

}  // namespace unplug::fuzz
