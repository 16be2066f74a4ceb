// The system calls that send a signal, and whom they reach.
#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <set>

#include "faults/process/file_call.h"

namespace unplug::faults {

struct KillCall {
  int number = 0;
  unsigned signal_argument = 0;
};

inline constexpr std::array<KillCall, 6> kKillCalls = {{{SYS_kill, 1},
                                                        {SYS_tkill, 1},
                                                        {SYS_tgkill, 2},
                                                        {SYS_rt_sigqueueinfo, 1},
                                                        {SYS_rt_tgsigqueueinfo, 2},
                                                        {SYS_pidfd_send_signal, 1}}};

inline bool IsKillCall(int64_t number) {
  return std::ranges::count(kKillCalls, number, &KillCall::number) > 0;
}

// Returns those of the tasks that the sender's call names, and that it has the right to kill.
std::vector<pid_t> TargetsOfKill(const Tracee& sender, int64_t number, const Arguments& arguments,
                                 const std::set<pid_t>& tasks);

}  // namespace unplug::faults
