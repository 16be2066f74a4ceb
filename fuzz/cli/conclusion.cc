#include "fuzz/cli/conclusion.h"

#include <fmt/core.h>

#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/json.h"
#include "fuzz/core/report/report.h"
#include "fuzz/core/user_words.h"

namespace unplug::cli {

void Warn(const std::string& words, fuzz::Summary& summary) {
  if (summary.warnings.insert(words).second) Tell("warning: " + words);
}

void Accept(const std::set<std::string>& ids, fuzz::Summary& summary) {
  for (const std::string& id : summary.Accept(ids))
    Warn(fmt::format("--accept {} matched no finding", id), summary);
}

Exit Conclude(fuzz::Summary& summary, const std::string& program, bool json) {
  summary.program = fuzz::ShellQuote(program);
  summary.interrupted = Interrupted();
  fmt::print("{}", json ? fuzz::SummaryJson(summary) : fuzz::FormatSummary(summary, WantsColour()));
  std::fflush(stdout);
  constexpr std::array kExits = {Exit::kClean, Exit::kFinding, Exit::kNoVerdict};
  return summary.interrupted ? Exit::kInterrupted
                             : kExits.at(static_cast<size_t>(summary.outcome()));
}

}  // namespace unplug::cli
