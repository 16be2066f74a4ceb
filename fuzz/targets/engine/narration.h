// The engine's events and probes, as lines of a story.
#pragma once

#include "fuzz/search/trace.h"
#include "fuzz/targets/engine/sim_env.h"

namespace unplug::fuzz {

// Adds to the options' observers, if there is a trace. The lines get their steps and tasks from
// `clock`. Both must outlive the Env.
void TraceInside(const TraceSink& trace, const faults::Scheduler& clock, SimEnv::Options& options);

}  // namespace unplug::fuzz
