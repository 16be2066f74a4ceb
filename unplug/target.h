// The interface beneath a property, for a test that needs more: its own knobs and kinds of
// operation, a look at each journal entry, or a second disk. A property is a fuzz::SimulatedTarget,
// and so is the built-in engine, which includes nothing of the framework but these headers.
#pragma once

#include "faults/explorer.h"
#include "fuzz/core/case_file.h"
#include "fuzz/core/draw.h"
#include "fuzz/core/target.h"
#include "unplug/check.h"

namespace unplug {

// As Check for a property. The target makes its own workloads, so the options `clients`,
// `operations`, `lives`, `hang_after` and `probes` mean nothing to it.
[[nodiscard]] Result Check(const fuzz::SimulatedTarget& target, const Options& options);

}  // namespace unplug
