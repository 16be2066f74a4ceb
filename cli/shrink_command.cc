// unplug shrink.
#include <fmt/format.h>

#include <filesystem>

#include "cli/arguments.h"
#include "cli/cases.h"
#include "cli/conclusion.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "faults/system/kernel_disk.h"
#include "fuzz/case/stored_files.h"
#include "fuzz/case/user_input.h"
#include "fuzz/search/saved_finding.h"

namespace unplug::cli {
namespace {

// Returns the result to start from. Real processes need not fail at the first try, so for them it
// is the case's own finding.
fuzz::RunResult StartingResult(const LoadedCase& loaded) try {
  if (loaded.target->info().is_simulated) return ReplayAndTell(loaded).result;
  Tell(fmt::format("{}: trying smaller runs{}", loaded.path, loaded.introduction));
  fuzz::Finding finding = SavedFinding(loaded.saved);
  loaded.target->Prepare(loaded.saved.run.faults);
  finding.run = FormatCase(loaded.saved, loaded.target->info().operations);
  return {.findings = {finding}};
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", loaded.path, error.what()));
}

}  // namespace

Exit ShrinkCommand(const Invocation& invocation) {
  const fuzz::Flags& flags = invocation.flags;
  const std::string& path = invocation.operands.at(0);
  const fuzz::Seconds time =
      fuzz::ParseDuration(fuzz::IsGiven(flags, "time") ? flags.at("time") : "60s");
  std::set<std::string> warnings;
  const LoadedCase loaded = LoadCase(invocation, path, /*records=*/true, warnings);
  RefuseUnusedFlags(invocation, loaded.own_flags);
  const fuzz::Advice advice = AdviceOf(flags);
  if (advice.is_wanted() && loaded.target->info().is_ranked)
    throw BadInput("for a case of `unplug run`, give --confirm to that command");
  if (!advice.confirm_on.empty()) faults::KernelDisk::Require(advice.confirm_on);
  const std::string destination =
      fuzz::IsGiven(flags, "output")
          ? flags.at("output")
          : std::filesystem::path(path).replace_extension(".small.case").string();
  fuzz::PrepareDirectory(std::filesystem::absolute(destination).parent_path());
  CatchInterrupts();
  const fuzz::Stopwatch watch;
  const fuzz::Target& target = *loaded.target;
  fuzz::Report report{EmptySummary(target, "shrink", loaded.saved.run.seed)};
  report.Add(0, report.seed, StartingResult(loaded));
  report.of_saved_states = !target.info().is_simulated;
  report.build = target.info().build;
  if (report.findings.empty()) Tell(path + " does not fail, so there is nothing to shrink");
  for (fuzz::Group& group : report.findings) {
    ShrinkAndSave(target, {ShrinkBudgetOf(time), {}, UsableCores()}, destination, group);
    const bool is_as_saved = report.of_saved_states && group.shown().run == group.smallest.run;
    AdviseAndSave(target, advice, loaded.saved.run.faults, destination, group);
    if (is_as_saved)
      Tell("no smaller run fails, so the case and its finding are as they were saved");
    Tell(fmt::format(
        "from {} {}operations to {}",
        group.counts_states() ? group.smallest.operations : loaded.saved.run.operation_count(),
        group.counts_states() ? "harmed " : "", group.shown().operations));
    report.links[group.id] = LinksTo(destination, invocation.program());
  }
  report.warnings.merge(warnings);
  report.seconds = watch.elapsed().count();
  return Conclude(report, flags);
}

}  // namespace unplug::cli
