// The trace of a failing run, cut down for a report.
#pragma once

#include <vector>

#include "fuzz/search/recording.h"
#include "fuzz/search/result.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

inline constexpr size_t kLinesInTimeline = 400;

// Returns the trace of a recording that was not traced as it was made, up to just before `point`.
std::vector<TraceEvent> EventsOf(const Recording& recording, faults::Sequence point);

// Of a long trace, keeps each chapter's end, and each entry that a crash harms.
Timeline Trimmed(std::vector<TraceEvent> lines, size_t most_lines = kLinesInTimeline);

// Returns the finding's timeline. A simulated run is performed again for that, in a worker, so the
// trace is there up to the end even if that dies. It leaves out what happens inside the target.
Timeline RecordTimeline(const Target& target, const Finding& finding,
                        size_t most_lines = kLinesInTimeline);

}  // namespace unplug::fuzz
