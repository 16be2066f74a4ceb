// The commands that test a target. Each throws BadInput.
#pragma once

#include <string>
#include <vector>

#include "cli/exit.h"
#include "fuzz/search/target_kind.h"

namespace unplug::cli {

// The first is the default, and the one that a seed is replayed on.
using TargetList = std::vector<fuzz::TargetKind>;

// What unplug was started with.
struct Invocation {
  // Returns how unplug was called, as a shell takes it, for the commands that it prints.
  std::string program() const;
  // Returns the target of this name, or the first for an empty name; or null.
  const fuzz::TargetKind* FindTarget(const std::string& name) const;

  const TargetList& targets;
  std::vector<std::string> words;  // all of them
  fuzz::Flags flags;
  std::vector<std::string> operands;  // those that follow no flag
};

Exit RunCommand(const Invocation& invocation);
Exit FuzzCommand(const Invocation& invocation);
Exit ExecCommand(const Invocation& invocation);
Exit CutCommand(const Invocation& invocation);
Exit UnsyncedCommand(const Invocation& invocation);
Exit InitCommand(const Invocation& invocation);
Exit ReplayCommand(const Invocation& invocation);
Exit ShrinkCommand(const Invocation& invocation);
Exit BundleCommand(const Invocation& invocation);
Exit ReportCommand(const Invocation& invocation);
Exit BugsCommand(const Invocation& invocation);
Exit AuditCommand(const Invocation& invocation);

// Reads the command line, performs its command, and returns the exit code.
int Main(int argc, char** argv, const TargetList& targets);

}  // namespace unplug::cli
