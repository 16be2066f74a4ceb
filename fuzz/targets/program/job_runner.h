// Runs one job to its end, and sees that nothing of it goes on running.
#pragma once

#include "fuzz/targets/program/job.h"

namespace unplug::fuzz {

// For a process that is a subreaper and has no other children. Cuts the job short if `hang_up`
// becomes readable.
Outcome RunJob(const Job& job, const faults::Workplace& workplace, int hang_up);

}  // namespace unplug::fuzz
