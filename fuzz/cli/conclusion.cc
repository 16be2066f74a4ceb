#include "fuzz/cli/conclusion.h"

#include <fmt/core.h>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/json.h"

namespace unplug::cli {

Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json) {
  summary.program = ShellQuote(program);
  summary.interrupted = Interrupted();
  fmt::print("{}", json ? fuzz::SummaryJson(summary) : fuzz::FormatSummary(summary, WantsColour()));
  std::fflush(stdout);
  if (summary.interrupted) return Exit::kInterrupted;
  if (!summary.findings.empty()) return Exit::kFinding;
  return summary.tally.crash_states > 0 ? Exit::kClean : Exit::kNoVerdict;
}

}  // namespace unplug::cli
