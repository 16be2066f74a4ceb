// A failing crash of a recording, made as small as it gets.
#pragma once

#include "fuzz/targets/program/court.h"

namespace unplug::fuzz {

struct Defect {
  // The entry after which the harm first shows, unless that is one of those harmed.
  std::optional<faults::Sequence> overtaker() const;

  Incident incident;
  faults::Failure failure;
  uint64_t count = 1;      // of the states that fail for its cause
  bool cut_short = false;  // the time ran out while it was being shrunk
  std::string judge_output;
};

// Harms the fewest operations, in the plainest way, at the earliest point at which the kind of
// failure stays. Then adds the cause to the failure's symptom, which together make its id: the
// operation that was harmed and the one that overtook it, or else the last before the crash.
Defect Shrink(Court& court, Defect defect);

}  // namespace unplug::fuzz
