// A failing crash of a recording, made as small as it gets.
#pragma once

#include "fuzz/targets/program/court.h"

namespace unplug::fuzz {

struct Defect {
  // The entry after which the harm first shows, unless that is one of those harmed.
  std::optional<faults::Sequence> overtaker() const;

  Incident incident;
  faults::Failure failure;
  uint64_t count = 1;  // of the states that fail for its cause
};

// Harms the fewest operations, in the plainest way, at the earliest point at which the kind of
// failure stays. Gives the failure its cause.
Defect Shrink(Court& court, Defect defect);

// The cause that a failure of this crash would have if it could shrink no further.
std::string CauseOf(const Court& court, const Incident& incident);

}  // namespace unplug::fuzz
