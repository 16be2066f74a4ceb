// unplug run, and unplug replay for the cases that it saves.
#pragma once

#include "fuzz/cli/exit.h"
#include "fuzz/cli/program_flags.h"

namespace unplug::cli {

struct RunCommand {
  // `words` are all that unplug was started with.
  Exit Run(const std::vector<std::string>& words) const;

  ProgramFlags flags;
  std::vector<std::string> scenario_files;  // one at most
};

struct ProgramReplay {
  // Fills a summary that EmptyProgramSummary has made. Throws BadInput.
  void Run(const std::string& path, const fuzz::Case& saved, fuzz::Summary& summary) const;

  bool rerun = false;
  std::FILE* trace = nullptr;
  std::function<void(const faults::Image&)> on_failing_state;
  std::set<std::string> accepted;
};

}  // namespace unplug::cli
