#include "fuzz/cli/fuzz_command.h"

#include <fmt/core.h>

#include <filesystem>

#include "fuzz/cli/cases.h"
#include "fuzz/cli/conclusion.h"
#include "fuzz/cli/guidance.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/output_folder.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/timeline.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/postgres/postgres_target.h"

namespace unplug::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Does something now and then, and the less often the longer it takes.
class Chore {
 public:
  explicit Chore(Clock::duration interval) : interval_(interval) {}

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

// It allows all that ext4 does. Under posix PostgreSQL fails at once, since it counts on the sync
// of a new file to cover its name.
constexpr const char* kPostgresProfile = "xfs";

fuzz::Settings SettingsOf(const CampaignFlags& flags) {
  flags.postgres.RefuseConflicts(flags.run, flags.guided);
  fuzz::Settings settings = flags.run.Settings();
  settings.merge(flags.postgres.Settings());
  return settings;
}

// A campaign that its output folder can always stand in for.
class StoredCampaign {
 public:
  StoredCampaign(const CampaignFlags& flags, std::string program)
      : flags_(flags),
        program_(std::move(program)),
        options_(flags.search.Options("60s")),
        settings_(SettingsOf(flags)),
        stored_flags_(flags.Store(options_.seed, settings_)) {
    options_.keep_going = flags.keep_going;
    options_.limits = flags.run.Limits();
    if (!flags.postgres.is_target()) {
      target_ = std::make_unique<fuzz::EngineTarget>(fuzz::TargetFor(settings_));
    } else {
      if (flags.run.faults.empty()) options_.limits.faults = faults::kHonestFaults;
      if (flags.run.profile.empty())
        options_.limits.profile = faults::FindProfile(kPostgresProfile);
    }
    options_.shard = flags.ParseShard();
    options_.accepted = {flags.accept.begin(), flags.accept.end()};
  }

  void Resume(const OutputFolder& out, const fuzz::CampaignState& state) {
    std::optional<std::string> conflict = FirstConflict(state.flags, stored_flags_);
    if (!state.flags.contains("shard") || state.flags.at("shard") != stored_flags_.at("shard"))
      conflict = "--shard";
    if (conflict) {
      throw BadInput(
          fmt::format("the campaign in \"{}\" was started with another {}; leave that flag out, or "
                      "use another --out",
                      flags_.search.out, *conflict));
    }
    if (options_.shard.ShareOf(options_.runs) < state.summary.runs)
      throw BadInput(fmt::format("the campaign in \"{}\" is already past --runs {}",
                                 flags_.search.out, options_.runs));
    for (fuzz::Group& group : options_.resumed.emplace(state.summary).findings) {
      if (std::filesystem::exists(out.CasePath(group))) continue;
      group.shrunk.reset();
      group.settled = false;
    }
    if (state.flags.contains(kTestedBuild))
      stored_flags_[kTestedBuild] = state.flags.at(kTestedBuild);
    fmt::print(stderr, "going on after {} runs\n", state.summary.runs);
  }

  Exit Run(const OutputFolder& out) {
    if (flags_.guided)
      Guide(options_, settings_,
            flags_.corpus.empty() ? std::vector{flags_.search.out + "/corpus"} : flags_.corpus);
    CatchInterrupts();
    fmt::print(stderr, "seed {:#x}: crash-testing {} on {} rules, with {} {}job{}\n", options_.seed,
               flags_.postgres.is_target() ? "PostgreSQL" : "the engine",
               options_.limits.profile->name, options_.jobs, flags_.guided ? "guided " : "",
               options_.jobs == 1 ? "" : "s");

    if (const std::optional<Exit> exit = target_ ? std::nullopt : SetUpPostgres(out)) return *exit;
    Chore saving(100ms);
    Chore reporting(30s);
    options_.progress = [&](const fuzz::Summary& so_far) {
      for (const std::string& warning : so_far.warnings) {
        if (told_.insert(warning).second) Tell(warning);
      }
      saving.IfDue([&] { Save(out, so_far, false); });
      reporting.IfDue([&] {
        SaveOrWarn(so_far, unsaved_, [&] { out.WriteReports(Presented(out, so_far, false)); });
      });
      return true;
    };
    if (!options_.resumed) out.MakeWayForCampaign();
    // At once, so that what an earlier campaign left here is never taken for this one's.
    options_.progress(
        options_.resumed.value_or(fuzz::EmptySummary(*target_, "fuzz", options_.seed)));
    fuzz::Summary summary = RunWithProgress(*target_, options_);
    if (!summary.obstacle.empty()) Tell("unplug: " + summary.obstacle);
    for (fuzz::Group& group : summary.findings) {
      if (group.settled) continue;
      Save(out, summary, false);
      // A minute is too long to spend on what is known.
      const bool shrinks =
          !flags_.no_shrink && (target_->is_simulated() || !options_.accepted.contains(group.id));
      SaveOrWarn(summary, unsaved_, [&] { Settle(out, group, shrinks); });
    }
    const bool finished = !Interrupted();
    Save(out, summary, finished);
    return Publish(out, summary);
  }

 private:
  // Returns how the command ends, if it has to.
  std::optional<Exit> SetUpPostgres(const OutputFolder& out) {
    fuzz::Summary summary = fuzz::EmptySummary("fuzz", options_.seed);
    try {
      const bool injects = options_.limits.faults.Has(faults::Fault::kIoError) ||
                           options_.limits.faults.Has(faults::Fault::kFsyncError);
      auto target = std::make_unique<fuzz::postgres::PostgresTarget>(
          settings_, injects ? ParseBranching(flags_.postgres.branch) : fuzz::Branching::kFromStart,
          TerminalMonitor());
      const fuzz::postgres::Installation& installation = target->ground().installation;
      Tell(fmt::format("it is version {}, from {}", installation.version, installation.bin));
      if (const std::string& before =
              stored_flags_.try_emplace(kTestedBuild, installation.name()).first->second;
          before != installation.name())
        throw fuzz::BadCase(
            fmt::format("the campaign in \"{}\" was started on {}; use another --out",
                        flags_.search.out, before));
      target_ = std::move(target);
      return std::nullopt;
    } catch (const fuzz::BadCase&) {
      throw;
    } catch (const std::runtime_error& error) {
      Tell("unplug: " + (summary.obstacle = error.what()));
    } catch (const fuzz::Interruption&) {
      summary.interrupted = true;
    }
    // Or what an earlier campaign stored here would be taken for this one's.
    if (!options_.resumed) {
      out.MakeWayForCampaign();
      out.SaveState({stored_flags_, !summary.interrupted, false, summary});
    }
    return Publish(out, summary);
  }

  Exit Publish(const OutputFolder& out, fuzz::Summary summary) const {
    summary = Presented(out, summary, !Interrupted());
    Accept(options_.accepted, summary);
    summary.warnings.insert(unsaved_.begin(), unsaved_.end());
    SaveOrWarn(summary, summary.warnings, [&] { out.WriteReports(summary); });
    AddToJobSummary(summary);
    return Conclude(summary, program_, flags_.search.json);
  }

  // The cases first, so that the state never names one that is not there.
  void Save(const OutputFolder& out, const fuzz::Summary& summary, bool finished) {
    for (const fuzz::Group& group : summary.findings) {
      const auto [saved, is_new] = saved_runs_.try_emplace(group.id);
      if (is_new) {
        fmt::print(stderr, "{}found {}{}\n", ClearProgress(), group.id,
                   flags_.guided ? "" : fmt::format(" in the run with seed {:#x}", group.seed));
      }
      if (group.shrunk || saved->second == group.smallest.run) continue;
      SaveOrWarn(summary, unsaved_, [&] {
        SaveCase(*target_, settings_, {.finding = group.smallest}, out.CasePath(group));
      });
      saved->second = group.smallest.run;
    }
    const bool reached_end = summary.runs >= options_.shard.ShareOf(options_.runs) ||
                             summary.seconds >= options_.time.count();
    SaveOrWarn(summary, unsaved_, [&] {
      out.SaveState(
          {stored_flags_, finished, finished && reached_end && summary.obstacle.empty(), summary});
    });
  }

  void Settle(const OutputFolder& out, fuzz::Group& group, bool shrink) const {
    if (!fuzz::IsWorthShrinking(group.smallest)) {
      group.settled = true;
      return;
    }
    if (shrink && !Interrupted()) fmt::print(stderr, "shrinking {}\n", group.id);
    const Shrinking shrinking{shrink ? fuzz::UsualPatience(Interrupted) : PatienceFor({}),
                              flags_.guided, target_->is_simulated() ? options_.jobs : 1};
    ShrinkAndSave(*target_, settings_, shrinking, out.CasePath(group), group);
    group.timeline = RecordTimeline(*target_, group.shown());
    group.settled = !Interrupted();
  }

  fuzz::Summary Presented(const OutputFolder& out, fuzz::Summary summary, bool finished) const {
    summary.interrupted = !finished;
    summary.flags = flags_.AsWords();
    if (flags_.postgres.is_target())
      summary.target =
          stored_flags_.contains(kTestedBuild) ? stored_flags_.at(kTestedBuild) : "PostgreSQL";
    summary.program = fuzz::ShellQuote(program_);
    summary.Accept(options_.accepted);
    out.Locate(summary);
    if (flags_.guided) ReplayWithSanitizers(summary);
    return summary;
  }

  const CampaignFlags& flags_;
  const std::string program_;
  fuzz::CampaignOptions options_;
  const fuzz::Settings settings_;
  StoredFlags stored_flags_;
  std::unique_ptr<fuzz::Target>
      target_;  // PostgreSQL takes a while to set up, and so waits for Run
  std::set<std::string> told_;
  std::set<std::string> unsaved_;                  // the warnings of SaveOrWarn
  std::map<std::string, std::string> saved_runs_;  // by id: what its case holds before it is shrunk
};

}  // namespace

Exit FuzzCommand::Run(const std::string& program) const {
  // Locked before its state is read. Otherwise not made until the flags are known to be good.
  std::optional<OutputFolder> out;
  if (resume) out.emplace(flags.search.out);
  const std::optional<fuzz::CampaignState> state =
      resume ? LoadState(flags.search.out) : std::nullopt;
  CampaignFlags all = flags;
  if (state) all.FillFrom(state->flags);
  if (resume && !state)
    fmt::print(stderr, "\"{}\" has no campaign yet, so this starts one\n", flags.search.out);
  if (all.ParseShard().count > 1 && all.search.seed.empty())
    fmt::print(stderr,
               "warning: the other shards need this one's seed; give them all the same --seed\n");
  StoredCampaign campaign(all, program);
  if (!out) out.emplace(flags.search.out);
  if (state) campaign.Resume(*out, *state);
  return campaign.Run(*out);
}

}  // namespace unplug::cli
