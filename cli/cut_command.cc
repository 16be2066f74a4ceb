// unplug cut, and unplug unsynced.
#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/exec_socket.h"

namespace unplug::cli {
namespace {

Exit PrintAnswerOfExec(const Invocation& invocation, bool cuts) {
  const fuzz::Flags& flags = invocation.flags;
  ExecRequest request{cuts, RealDirectory(invocation.operands.at(0)), fuzz::IsGiven(flags, "json")};
  if (fuzz::IsGiven(flags, "seed")) request.seed = SeedOf(flags);
  if (fuzz::IsGiven(flags, "keep")) request.keeps_nothing = KeepsNothing(flags);
  fmt::print("{}", AskExec(request));
  return Exit::kClean;
}

}  // namespace

Exit CutCommand(const Invocation& invocation) { return PrintAnswerOfExec(invocation, true); }

Exit UnsyncedCommand(const Invocation& invocation) { return PrintAnswerOfExec(invocation, false); }

}  // namespace unplug::cli
