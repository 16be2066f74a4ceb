#include "faults/process/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <csignal>

#include "faults/child.h"
#include "faults/process/outlet.h"

namespace unplug::faults {
namespace {

// Wakes often, so that nobody takes this process to be stuck.
void KillIfLate(pid_t child) {
  constexpr int kMaxTenthsOfSeconds = 1200;
  const Descriptor ended = OpenProcess(child);
  pollfd wait{ended.get(), POLLIN, 0};
  for (int count = 0; count < kMaxTenthsOfSeconds; ++count) {
    if (poll(&wait, 1, 100) > 0) return;
  }
  kill(child, SIGKILL);
}

}  // namespace

ToolResult RunTool(const Command& command, const std::function<bool()>& prepare) {
  const Workplace workplace{"/"};
  const Outlet messages(Outlet::Kind::kPipe);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Launch launch(command, workplace,
                      {nothing.get(), messages.writing_end(), messages.writing_end()});
  const pid_t child = Checked(fork(), "start", command.program);
  if (child == 0) {
    launch.Settle();
    if (prepare && !prepare()) Launch::Fail("prepare its namespaces");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    launch.Execute();
  }
  KillIfLate(child);
  const int status = AwaitChild(child);
  return {status, status == 0 ? "" : messages.Read()};
}

}  // namespace unplug::faults
