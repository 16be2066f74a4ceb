#include "cli/conclusion.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/interrupt.h"
#include "cli/progress.h"
#include "fuzz/case/case_store.h"
#include "fuzz/case/user_input.h"
#include "fuzz/report/json.h"
#include "fuzz/report/report.h"

namespace unplug::cli {

void Warn(const std::string& words, std::set<std::string>& warnings) {
  if (warnings.insert(words).second) Tell("warning: " + words);
}

void Accept(const std::set<std::string>& ids, fuzz::Report& report) {
  for (const std::string& id : ids) {
    report.accepted.insert(id);
    if (std::ranges::count(report.findings, id, &fuzz::Group::id) == 0)
      Warn(fmt::format("--accept {} matched no finding", id), report.warnings);
  }
}

fuzz::CaseLinks LinksTo(const std::string& path, const std::string& program) {
  fuzz::CaseLinks links{
      path,
      {},
      program + " replay " + fuzz::ShellQuote(path.starts_with('-') ? "./" + path : path)};
  for (const char* name : fuzz::kSettingsBeside) {
    std::error_code unknown;
    if (const std::string beside = fuzz::PathBeside(path, name);
        std::filesystem::exists(beside, unknown))
      links.beside[name] = beside;
  }
  return links;
}

Exit Conclude(fuzz::Report& report, const fuzz::Flags& flags) {
  report.interrupted = Interrupted();
  fmt::print("{}", fuzz::IsGiven(flags, "json")
                       ? SummaryJson(report)
                       : FormatSummary(report, WantsColour(), fuzz::IsGiven(flags, "verbose")));
  std::fflush(stdout);
  constexpr std::array kExits = {Exit::kClean, Exit::kFinding, Exit::kNoVerdict};
  return report.interrupted ? Exit::kInterrupted
                            : kExits.at(static_cast<size_t>(OutcomeOf(report)));
}

}  // namespace unplug::cli
