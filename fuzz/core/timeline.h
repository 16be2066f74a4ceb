// Records the story of a failing run for a report.
#pragma once

#include "fuzz/core/result.h"
#include "fuzz/core/target.h"

namespace unplug::fuzz {

// Performs the finding's run in a worker, and so has its story up to the end even if that dies.
// Leaves out what happens inside the target. Of a long story it keeps each chapter's end, and each
// entry that a crash harms.
Timeline RecordTimeline(const Target& target, const Finding& finding, size_t most_lines = 400);

}  // namespace unplug::fuzz
