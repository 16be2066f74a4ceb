// Performs one run again, from its seed or from its case.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/generate.h"
#include "fuzz/core/runner.h"

namespace unplug::fuzz {

struct Replayed {
  RunResult result;
  // The digest is no longer the saved one, because the target has changed.
  bool drifted = false;
  // The nearby runs that were then tried, since the case itself did not fail.
  uint64_t searched = 0;
};

// The audience sees only the run whose result this is.
Replayed ReplayCase(const Target& target, const Case& saved, const Audience& audience = {});

}  // namespace unplug::fuzz
