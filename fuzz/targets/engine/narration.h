// The engine's events and probes, as lines of a story.
#pragma once

#include "fuzz/core/story.h"
#include "fuzz/targets/engine/sim_env.h"

namespace unplug::fuzz {

// Adds to the options' observers, if there is a narrator. The lines get their steps and tasks from
// `teller`. Both must outlive the Env.
void Narrate(const Narrator& narrator, const faults::Scheduler& teller, SimEnv::Options& options);

}  // namespace unplug::fuzz
