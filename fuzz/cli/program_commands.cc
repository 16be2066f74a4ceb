#include "fuzz/cli/program_commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "faults/process/kernel_disk.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/conclusion.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/output_folder.h"
#include "fuzz/cli/program_cases.h"
#include "fuzz/cli/progress.h"
#include "fuzz/cli/scenario_file.h"
#include "fuzz/core/report/words.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/program/saved_finding.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::cli {
namespace {

namespace fs = std::filesystem;

fuzz::Monitor MonitorFor(fuzz::Summary& summary) {
  fuzz::Monitor monitor = TerminalMonitor();
  monitor.warn = [&summary](const std::string& words) { Warn(words, summary); };
  return monitor;
}

// So that unplug report gives the same verdict later.
void Publish(const OutputFolder& out, const fuzz::Summary& summary,
             const std::set<std::string>& accepted) {
  const bool finished = !summary.interrupted;
  // A search that has found something has not looked for reasons why it could not have passed.
  const bool complete = finished && summary.outcome() == fuzz::Summary::Outcome::kPassed;
  out.SaveState({{{"accept", fuzz::JoinLines({accepted.begin(), accepted.end()})}},
                 finished,
                 complete,
                 summary},
                kRunFile);
  out.WriteReports(summary);
}

void RequireSource(const std::string& folder) {
  if (std::error_code error; !folder.empty() && !fs::is_directory(folder, error))
    throw BadInput(fmt::format("--from takes a folder, and \"{}\" is none", folder));
}

ProgramFlags AllFlags(const RunCommand& command) {
  ProgramFlags flags = command.flags;
  flags.started_in = flags.scenario_folder = fs::current_path();
  if (const std::vector<std::string>& files = command.scenario_files; !files.empty()) {
    if (files.size() > 1 || (!files[0].ends_with(".toml") && !fs::exists(files[0])))
      throw BadInput(
          fmt::format("give one scenario file, or put -- before the command: unplug run -- {}",
                      ShellWords(files)));
    const ProgramFlags scenario = ReadScenarioFile(files[0]);
    flags.FillFrom(scenario);
    flags.scenario_folder = scenario.scenario_folder;
  }
  RequireSource(flags.from);
  if (!flags.from.empty()) flags.from = fs::absolute(flags.from);
  if (flags.out.empty()) flags.out = SearchFlags().out;
  return flags;
}

// A case may come from anyone.
void ShowCommands(const std::string& path, const ProgramFlags& flags, bool rerun) {
  std::string lines;
  const auto show = [&](const char* name, const std::string& words, bool is_run) {
    if (!words.empty())
      lines += fmt::format("\n  {}{}: {}", name, is_run ? "" : " (not run)", words);
  };
  show("from", flags.from, rerun);
  show("setup", flags.setup, rerun);
  show("server", flags.server, rerun);
  show("ready", flags.ready, rerun);
  show("command", ShellWords(flags.command), rerun);
  show("check", flags.check, true);
  show("observe", flags.observe, true);
  Tell(fmt::format(
      "{}: {}, with the commands that the case holds:{}", path,
      rerun ? "recording anew" : "judging the saved state again (--rerun records anew)", lines));
}

}  // namespace

Exit RunCommand::Run(const std::vector<std::string>& words) const {
  const ProgramFlags all = AllFlags(*this);
  fuzz::Investigation plan = all.Plan();
  if (!all.confirm.empty()) faults::KernelDisk::Require(all.confirm);
  const OutputFolder out(all.out);
  out.SetEarlierAside();
  fuzz::Summary summary = fuzz::EmptyProgramSummary("run", plan.budget.seed);
  summary.program = fuzz::ShellQuote(words.at(0));
  summary.program_facts->invocation = ShellWords(words);
  plan.monitor = MonitorFor(summary);
  plan.progress = ProgressMeter();
  Tell(fmt::format("seed {:#x}: crash-testing {} on {} rules", plan.budget.seed,
                   fuzz::OneLine(ShellWords(all.command), 60), plan.scenario.profile->name));
  // At once, so that what an earlier run left here is never taken for this one's.
  summary.interrupted = true;
  Publish(out, summary, plan.budget.accepted);

  const fuzz::Stopwatch watch;
  try {
    fuzz::Workshop workshop(plan.scenario);
    plan.save = [&](fuzz::Group& group, fuzz::Case saved,
                    const std::vector<faults::Image>& states) {
      const std::string path = out.CasePath(group);
      SaveOrWarn(summary, summary.warnings, [&] {
        WriteProgramCase(path, std::move(saved), all, states, workshop);
        PointAt(path, group);
      });
    };
    plan.Run(workshop, summary);
  } catch (const std::runtime_error& error) {
    summary.AddObstacle(error.what());
  }
  std::fputs(ClearProgress(), stderr);
  summary.seconds = watch.elapsed().count();
  summary.interrupted = Interrupted();
  if (!summary.obstacle.empty()) Tell("unplug: " + summary.obstacle);
  Accept(plan.budget.accepted, summary);
  SaveOrWarn(summary, summary.warnings, [&] { Publish(out, summary, plan.budget.accepted); });
  AddToJobSummary(summary);
  return Conclude(summary, words.at(0), all.json);
}

void ProgramReplay::Run(const std::string& path, const fuzz::Case& saved,
                        fuzz::Summary& summary) const try {
  ProgramFlags flags = ProgramFlags::Load(saved.settings);
  flags.seed = std::to_string(saved.run.seed);
  for (std::string* folder : {&flags.started_in, &flags.scenario_folder}) {
    if (std::error_code error; !fs::is_directory(*folder, error)) *folder = fs::current_path();
  }
  if (rerun) RequireSource(flags.from);
  fuzz::Investigation plan = flags.Plan();

  plan.monitor = MonitorFor(summary);
  fuzz::Workshop workshop(plan.scenario, DiskOf(saved));
  const auto show = [&](const fuzz::SavedFinding& finding, fuzz::Group& group) {
    PointAt(path, group);
    group.replay_words += rerun ? " --rerun" : "";
    if (trace != nullptr) fmt::print(trace, "{}\n", fuzz::Printable(finding.trace()));
    if (on_failing_state) on_failing_state(finding.state());
  };
  if (rerun) {
    ShowCommands(path, flags, true);
    plan.progress = ProgressMeter();
    plan.budget.accepted.erase(fuzz::SavedWords(saved).id());
    plan.budget.accepted.insert(accepted.begin(), accepted.end());
    plan.save = [&](fuzz::Group& group, const fuzz::Case& anew,
                    const std::vector<faults::Image>& states) {
      group.accepted = plan.budget.accepted.contains(group.id);
      PointAt(path, group);
      if (!group.accepted) show({anew, states}, group);
    };
    return plan.Run(workshop, summary);
  }

  fuzz::SavedFinding finding(saved, ReadStates(path, saved, workshop));
  ShowCommands(path, flags, false);
  if (workshop.workplace.directory != DiskOf(saved))
    plan.monitor.warn(
        fmt::format("the state was recorded in {}, and is judged at another path", DiskOf(saved)));
  fuzz::Clerk clerk(workshop.scratch.path(), workshop.workplace, 1, plan.monitor);
  std::optional<fuzz::Group> group = finding.JudgeAgain(plan.scenario, clerk);
  ++summary.runs;
  ++summary.tally.crash_states;
  summary.digest += finding.state().Hash();
  if (group) show(finding, summary.findings.emplace_back(std::move(*group)));
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
} catch (const fuzz::Inconsistency& error) {
  summary.AddObstacle(
      fmt::format("the judge is not deterministic: for one state, it {}", error.what()));
} catch (const fuzz::Interruption&) {
  summary.interrupted = true;
}

}  // namespace unplug::cli
