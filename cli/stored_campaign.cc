#include "cli/stored_campaign.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/cases.h"
#include "cli/conclusion.h"
#include "cli/guidance.h"
#include "cli/interrupt.h"
#include "cli/output_directory.h"
#include "cli/progress.h"
#include "cli/scenario_file.h"
#include "cli/stored_flags.h"
#include "faults/system/kernel_disk.h"
#include "fuzz/case/case_store.h"
#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/report/report.h"
#include "fuzz/search/timeline.h"
#include "fuzz/targets/driver/driver_target.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Does something now and then, and the less often the longer it takes.
class PeriodicTask {
 public:
  explicit PeriodicTask(Clock::duration interval) : interval_(interval) {}

  template <typename Work>
  void IfDue(const Work& work) {
    const Clock::time_point start = Clock::now();
    if (start < due_) return;
    work();
    constexpr int kTimesLongerIdle = 20;
    due_ = Clock::now() + std::max(interval_, kTimesLongerIdle * (Clock::now() - start));
  }

 private:
  const Clock::duration interval_;
  Clock::time_point due_{};
};

class StoredCampaign {
 public:
  StoredCampaign(const Invocation& invocation, const fuzz::TargetKind& kind,
                 const fuzz::Flags& flags)
      : invocation_(invocation),
        kind_(kind),
        flags_(flags),
        options_(SearchOptionsOf(flags, kind.defaults, IsProgram(kind) ? "" : "60s")),
        settings_(kind.settings_of(flags)) {
    if (&kind != &invocation.targets.front()) settings_[fuzz::kTargetSetting] = kind.name;
    stored_flags_ = StoredForm(kind, flags, settings_, options_.seed);
    target_ = MakeTarget(kind, settings_, options_.jobs, warnings_);
    if (is_ranked()) options_.advice.budget = options_.budget();
    if (fuzz::IsGiven(flags, "trace"))
      options_.observer.trace = TraceTo(fuzz::IsGiven(flags, "json") ? stderr : stdout);
    if (!options_.advice.confirm_on.empty())
      faults::KernelDisk::Require(options_.advice.confirm_on);
  }

  void Resume(const OutputDirectory& out, const fuzz::CampaignState& state) {
    std::optional<std::string> conflict = FirstConflict(kind_, state.flags, stored_flags_);
    if (fuzz::SettingOf(state.flags, "shard") != stored_flags_.at("shard")) conflict = "--shard";
    if (conflict)
      throw BadInput(
          fmt::format("the campaign in \"{}\" was started with another {}; leave that flag out, or "
                      "use another --out",
                      OutOf(flags_), *conflict));
    if (options_.shard.ShareOf(options_.runs) < state.summary.runs)
      throw BadInput(fmt::format("the campaign in \"{}\" is already past --runs {}", OutOf(flags_),
                                 options_.runs));
    for (fuzz::Group& group : options_.resumed.emplace(state.summary).findings) {
      if (std::filesystem::exists(out.CasePath(group))) continue;
      group.shrunk.reset();
      group.settled = false;
    }
    if (state.flags.contains(kTestedBuild))
      stored_flags_[kTestedBuild] = state.flags.at(kTestedBuild);
    Tell(is_ranked()
             ? "going on after " + fuzz::Counted(state.summary.tally.crash_states, "crash state")
             : fmt::format("going on after {} runs", state.summary.runs));
  }

  Exit Run(const OutputDirectory& out) {
    if (is_guided())
      Guide(options_, *target_, settings_,
            fuzz::IsGiven(flags_, "corpus") ? fuzz::ItemsOf(flags_, "corpus")
                                            : std::vector{OutOf(flags_) + "/corpus"});
    CatchInterrupts();
    Tell(fmt::format(
        "seed {:#x}: crash-testing {} on {} rules{}", options_.seed, target_->info().title,
        options_.limits.draws_profile ? "ext4, xfs and btrfs" : options_.limits.profile->name,
        is_ranked()
            ? ""
            : ", with " + fuzz::Counted(options_.jobs, is_guided() ? "guided job" : "job")));
    const std::string trouble = Prepare();
    fuzz::Summary summary = options_.resumed.value_or(
        EmptySummary(*target_, is_ranked() ? "run" : "fuzz", options_.seed));
    if (!options_.resumed) out.SetEarlierAside();
    if (trouble.empty() && !Interrupted()) {
      summary = Search(out, summary);
    } else {
      summary.AddError(trouble);
    }
    if (!summary.error.empty()) Tell("unplug: " + summary.error);
    for (fuzz::Group& group : summary.findings) {
      if (group.settled || !trouble.empty()) continue;
      Save(out, summary, false);
      SaveOrWarn(summary, warnings_, [&] { Settle(out, group); });
    }
    // A target that could not be set up has changed nothing of what an earlier start has stored.
    if (trouble.empty() || !options_.resumed) Save(out, summary, !Interrupted());
    fuzz::Report report = ReportOf(out, summary, !Interrupted());
    Accept(options_.accepted, report);
    SaveOrWarn(report, report.warnings, [&] { out.WriteReports(report); });
    AddToJobSummary(MarkdownReport(report));
    return Conclude(report, flags_);
  }

 private:
  bool is_ranked() const { return target_->info().is_ranked; }
  bool is_guided() const { return fuzz::IsGiven(flags_, "guided"); }

  // Returns why the target cannot be tested, or an empty text.
  std::string Prepare() try {
    target_->Prepare(options_.limits.faults);
    const std::string& build = target_->info().build;
    if (!build.empty() && stored_flags_.try_emplace(kTestedBuild, build).first->second != build)
      throw BadInput(fmt::format("the campaign in \"{}\" was started on {}; use another --out",
                                 OutOf(flags_), stored_flags_[kTestedBuild]));
    return "";
  } catch (const BadInput&) {
    throw;
  } catch (const std::runtime_error& error) {
    return error.what();
  } catch (const fuzz::Interruption&) {
    return "";
  }

  fuzz::Summary Search(const OutputDirectory& out, const fuzz::Summary& start) {
    PeriodicTask saving(100ms);
    PeriodicTask reporting(30s);
    fuzz::CampaignOptions options = options_;
    options.progress = [&](const fuzz::Summary& so_far) {
      for (const std::string& warning : so_far.warnings) Warn(warning, warnings_);
      saving.IfDue([&] { Save(out, so_far, false); });
      reporting.IfDue([&] {
        SaveOrWarn(so_far, warnings_, [&] { out.WriteReports(ReportOf(out, so_far, false)); });
      });
      return true;
    };
    // At once, so that what an earlier campaign left here is never taken for this one's.
    options.progress(start);
    fuzz::Summary summary = RunWithProgress(*target_, options);
    for (const std::string& warning : summary.warnings) Warn(warning, warnings_);
    return summary;
  }

  // Saves the cases first, so that the state never names one that is not there.
  void Save(const OutputDirectory& out, fuzz::Summary summary, bool finished) {
    for (fuzz::Group& group : summary.findings) {
      const auto [saved, is_new] = saved_runs_.try_emplace(group.id);
      if (is_new && !is_ranked())
        Tell(
            fmt::format("found {}{}", group.id,
                        is_guided() ? "" : fmt::format(" in the run with seed {:#x}", group.seed)));
      if (!group.shrunk && !group.smallest.run.empty() && saved->second != group.smallest.run) {
        SaveOrWarn(summary, warnings_, [&] {
          WriteCase(out.CasePath(group), CaseOf(*target_, group.smallest), kind_.operations);
        });
        saved->second = group.smallest.run;
      }
      // That case is final, and holds whole states.
      if (is_ranked()) group.smallest.run.clear();
    }
    // A ranked search that has found something has not looked for reasons why it could not have
    // passed.
    const bool reached_end = is_ranked() ? !summary.HasFindingBeside(options_.accepted)
                                         : summary.runs >= options_.shard.ShareOf(options_.runs) ||
                                               summary.seconds >= options_.time.count();
    const bool is_complete = finished && reached_end && summary.error.empty();
    SaveOrWarn(summary, warnings_,
               [&] { out.SaveState({stored_flags_, finished, is_complete, summary}); });
  }

  // Shrinks the finding, and gives it its timeline and its advice. A ranked one has had all that.
  void Settle(const OutputDirectory& out, fuzz::Group& group) const {
    if (is_ranked() || !IsWorthShrinking(group.smallest)) {
      group.settled = true;
      return;
    }
    const bool is_accepted = options_.accepted.contains(group.id);
    // A minute is too long to spend on what is known.
    const bool shrinks =
        !fuzz::IsGiven(flags_, "no-shrink") && (target_->info().is_simulated || !is_accepted);
    if (shrinks && !Interrupted()) Tell("shrinking " + group.id);
    const Shrinking shrinking{shrinks ? fuzz::UsualShrinkBudget(Interrupted) : ShrinkBudgetOf({}),
                              is_guided() ? ShrinkingLauncher(settings_, group) : fuzz::Launcher(),
                              options_.jobs};
    ShrinkAndSave(*target_, shrinking, out.CasePath(group), group);
    group.shown().timeline = RecordTimeline(*target_, group.shown());
    if (!is_accepted)
      AdviseAndSave(*target_, options_.advice, options_.limits.faults, out.CasePath(group), group);
    group.settled = !Interrupted();
  }

  fuzz::Report ReportOf(const OutputDirectory& out, const fuzz::Summary& summary,
                        bool finished) const {
    fuzz::Report report{summary, !finished};
    report.warnings.insert(warnings_.begin(), warnings_.end());
    report.invocation = CommandOf(kind_, stored_flags_);
    report.build = fuzz::SettingOf(stored_flags_, kTestedBuild);
    report.accepted = options_.accepted;
    out.Locate(report, invocation_.program());
    if (is_guided()) ReplayWithSanitizers(report);
    return report;
  }

  const Invocation& invocation_;
  const fuzz::TargetKind& kind_;
  const fuzz::Flags& flags_;
  fuzz::CampaignOptions options_;
  fuzz::Settings settings_;
  fuzz::Flags stored_flags_;
  std::set<std::string> warnings_;  // that the user has been told
  std::unique_ptr<fuzz::Target> target_;
  std::map<std::string, std::string> saved_runs_;  // by id: what its case holds before it is shrunk
};

// Returns the target that the flags name, after a check that they have no option of another.
const fuzz::TargetKind& FuzzedTarget(const Invocation& invocation, const fuzz::Flags& flags) {
  std::vector<std::string_view> names;
  for (const fuzz::TargetKind& kind : invocation.targets) {
    if (!HasScenario(kind)) names.emplace_back(kind.name);
  }
  const std::string name = fuzz::SettingOf(flags, "target");
  // A scenario, given now or stored, names a target that --target cannot.
  if (!name.empty() && (invocation.FindTarget(name) == nullptr ||
                        (invocation.operands.empty() && !fuzz::IsGiven(flags, "driver"))))
    fuzz::PlaceAmong("--target", name, names);
  const fuzz::TargetKind& chosen = *invocation.FindTarget(name);
  for (const fuzz::TargetKind& kind : invocation.targets) {
    for (const fuzz::Option& option : kind.options) {
      if (fuzz::IsGiven(flags, option.name) &&
          std::ranges::count(chosen.options, option.name, &fuzz::Option::name) == 0)
        throw BadInput(
            fmt::format("--{} needs {}", option.name,
                        HasScenario(kind) ? "a scenario file" : "--target " + kind.name));
    }
  }
  return chosen;
}

}  // namespace

Exit RunStoredCampaign(const Invocation& invocation, fuzz::Flags flags,
                       const fuzz::TargetKind* kind) {
  const std::string dir = flags["out"] = OutOf(flags);
  // Locked before its state is read. Otherwise not made until the flags are known to be good.
  std::optional<OutputDirectory> out;
  if (fuzz::IsGiven(flags, "resume")) out.emplace(dir);
  const std::optional<fuzz::CampaignState> state = out ? LoadState(dir) : std::nullopt;
  if (out && !state) Tell(fmt::format("\"{}\" has no campaign yet, so this starts one", dir));
  if (state) {
    const fuzz::TargetKind* stored = invocation.FindTarget(fuzz::SettingOf(state->flags, "target"));
    if (stored == nullptr || IsProgram(*stored) != (kind != nullptr))
      throw BadInput(fmt::format(
          "the campaign in \"{}\" is of another command or target; use another --out", dir));
    // A command that comes from the stored flags runs where it did then.
    for (const char* name : {fuzz::kStartedInSetting, fuzz::kScenarioDirSetting}) {
      if (!fuzz::IsGiven(flags, "command") && !fuzz::IsGiven(flags, "driver") &&
          state->flags.contains(name))
        flags[name] = state->flags.at(name);
    }
    FillFlags(CampaignOptionsFor(*stored), state->flags, flags);
    if (state->flags.contains(kStartedAs)) flags[kStartedAs] = state->flags.at(kStartedAs);
  }
  if (kind == nullptr) kind = &FuzzedTarget(invocation, flags);
  RefuseConflicts(CampaignOptionsFor(*kind), flags);
  if (ShardOf(flags).count > 1 && !fuzz::IsGiven(flags, "seed"))
    Tell("warning: the other shards need this one's seed; give them all the same --seed");
  StoredCampaign campaign(invocation, *kind, flags);
  if (!out) out.emplace(dir);
  if (state) campaign.Resume(*out, *state);
  return campaign.Run(*out);
}

Exit FuzzCommand(const Invocation& invocation) {
  if (invocation.operands.empty()) return RunStoredCampaign(invocation, invocation.flags, nullptr);
  const fuzz::TargetKind* kind = invocation.FindTarget(fuzz::driver::kTargetName);
  if (kind == nullptr || fuzz::IsGiven(invocation.flags, "target"))
    throw BadInput("give either a scenario file or --target, and not both");
  fuzz::Flags flags = FlagsWithScenario(invocation, *kind);
  flags["target"] = kind->name;
  return RunStoredCampaign(invocation, std::move(flags), nullptr);
}

}  // namespace unplug::cli
