// Runs one job to its end, and sees that nothing of it goes on running.
#pragma once

#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// Sends the signal to a server that sh -c has started, in a session of its own.
void SignalServer(pid_t server, int signal);

// Runs the job, and kills all that it leaves. For a process that is a subreaper and has no other
// children. Cuts the job short if `hang_up` becomes readable.
JobResult RunJob(const Job& job, const faults::ExecContext& exec_context, int hang_up);

}  // namespace unplug::fuzz
