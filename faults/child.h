// The end of a child process.
#pragma once

#include <sys/syscall.h>
#include <sys/wait.h>

#include "faults/descriptor.h"

namespace unplug::faults {

// Becomes readable when the process has ended.
inline Descriptor OpenProcess(pid_t process) {
  return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
}

// Waits for it to end, and returns its status.
inline int AwaitChild(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace unplug::faults
