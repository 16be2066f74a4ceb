// The trace of a run: what happened, step by step.
#pragma once

#include <functional>
#include <string>

#include "faults/model/entry.h"
#include "faults/sim/scheduler.h"

namespace unplug::fuzz {

struct TraceEvent {
  // Campaigns store these by number.
  enum class Kind : uint8_t {
    kChapter,  // a life or a recovery begins
    kAction,   // a client's, or the judge's
    kInside,   // what the target does about it
    kChange,   // a journal entry that a crash can take
    kSync,
    kPromise,
    kCrash,  // before `entry`
    kHarm,   // what that crash does to `entry`, or to the disk
    kFailure,
  };

  Kind kind{};
  std::string text;
  uint64_t step = 0;  // counts on from chapter to chapter
  std::string task;
  std::string source;  // the target's file and line, if known
  std::optional<faults::Sequence> entry;
  std::string file;      // of a change or a sync
  bool in_part = false;  // of a harm: some of the entry persists
  uint64_t content = 0;  // of a change: a hash of its file afterwards. Not stored.
};

// As much of a trace as a report can show.
struct Timeline {
  std::vector<TraceEvent> lines;
  uint64_t left_out = 0;
};

// Empty unless someone is reading.
using TraceSink = std::function<void(const TraceEvent&)>;

// Tells the trace, if there is one, what the running task does.
void Say(const TraceSink& trace, const faults::Scheduler& scheduler, std::string_view words);
// Returns the event for an entry, with no step and no task. The image has the labels of its time or
// later.
TraceEvent EventFor(const faults::Entry& entry, const faults::Image& image);
// Returns the event for an entry that the running task has just made.
TraceEvent EventFor(const faults::Entry& entry, const faults::Image& cache,
                    const faults::Scheduler& scheduler);

// Returns the event for a failure.
TraceEvent EventFor(const faults::Failure& failure, uint64_t step, std::string task);
// Returns the event as --trace prints it.
std::string FormatEvent(const TraceEvent& line);

}  // namespace unplug::fuzz
