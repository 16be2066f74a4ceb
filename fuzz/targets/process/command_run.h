// One command of a job, from its cold or warm start to its end.
#pragma once

#include "fuzz/targets/process/job_processes.h"

namespace unplug::fuzz {

// Runs the command for at most this long, and ends its process group. `server` is the job's, or
// zero.
JobResult RunCommand(const Job& job, const faults::Command& command, const std::string& input,
                     Seconds time, pid_t server, JobPlace& place, JobProcesses& processes);

}  // namespace unplug::fuzz
