// unplug replay and unplug shrink, for the cases of PostgreSQL.
#pragma once

#include <chrono>
#include <cstdio>

#include "fuzz/core/case_file.h"
#include "fuzz/core/summary.h"

namespace unplug::cli {

bool IsPostgresCase(const fuzz::Case& saved);

struct PostgresReplay {
  // Fills a summary that EmptyProgramSummary has made. Throws BadInput.
  void Run(const std::string& path, const fuzz::Case& saved, fuzz::Summary& summary) const;

  std::string bin;  // in place of the case's
  bool rerun = false;
  std::FILE* trace = nullptr;
  std::function<void(const faults::Image&)> on_failing_state;
  std::string state_folder;        // into which that writes
  std::set<std::string> accepted;  // the ids of findings that do not end the reruns
};

// Returns the summary, with the case's own finding if no smaller run fails.
fuzz::Summary ShrinkPostgresCase(const std::string& path, const fuzz::Case& saved,
                                 const std::string& bin, std::chrono::duration<double> time,
                                 const std::string& destination);

}  // namespace unplug::cli
