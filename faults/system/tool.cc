#include "faults/system/tool.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "faults/system/child.h"
#include "faults/system/output_capture.h"

namespace unplug::faults {
ToolResult RunTool(const Command& command, const std::function<bool()>& prepare) {
  const ExecContext exec_context{"/"};
  const OutputCapture messages(OutputCapture::Kind::kPipe);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Launch launch(command, exec_context,
                      {nothing.get(), messages.writing_end(), messages.writing_end()});
  const pid_t child = Checked(fork(), "start", command.program);
  if (child == 0) {
    launch.Settle();
    if (prepare && !prepare()) Launch::Fail("prepare its namespaces");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    launch.Execute();
  }
  const int status = AwaitChild(child, {std::chrono::minutes(2)});
  return {status, status == 0 ? "" : messages.Read()};
}

}  // namespace unplug::faults
