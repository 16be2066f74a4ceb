#include "fuzz/cli/fuzz_command.h"

#include <fmt/core.h>

#include "fuzz/cli/cases.h"
#include "fuzz/cli/conclusion.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/progress.h"
#include "fuzz/cli/streams.h"
#include "fuzz/core/json.h"

namespace unplug::cli {

Exit FuzzCommand::Run(const std::string& program) const {
  fuzz::CampaignOptions options = search.Options("60s");
  options.keep_going = keep_going;
  options.limits = flags.Limits();
  const fuzz::Settings settings = flags.Settings();
  const fuzz::EngineTarget target = fuzz::TargetFor(settings);
  PrepareFolder(search.out + "/cases");
  if (guided)
    Guide(options, settings, corpus.empty() ? std::vector{search.out + "/corpus"} : corpus);
  CatchInterrupts();

  fmt::print(stderr, "seed {:#x}: crash-testing the engine on {} rules, with {} {}job{}\n",
             options.seed, options.limits.profile->name, options.jobs, guided ? "guided " : "",
             options.jobs == 1 ? "" : "s");
  fuzz::Summary summary = RunWithProgress(target, options);
  for (fuzz::Summary::Group& group : summary.findings) {
    const fuzz::Finding& finding = group.first;
    // Said at once, so that neither a full disk nor a kill costs the user the finding.
    fmt::print(stderr, "found {}{}{}\n", finding.failure.kind,
               guided ? "" : fmt::format(" in the run with seed {:#x}", finding.seed),
               no_shrink ? "" : "; shrinking it");
    ShrinkAndSave(
        target, settings, {no_shrink ? PatienceFor({}) : UsualPatience(), guided},
        fmt::format("{}/cases/{}-{:x}.case", search.out, finding.failure.kind, finding.seed),
        group);
  }
  const Exit exit = Conclude(summary, program, search.json);
  WriteFileAtomically(search.out + "/summary.json", fuzz::SummaryJson(summary));
  return exit;
}

}  // namespace unplug::cli
