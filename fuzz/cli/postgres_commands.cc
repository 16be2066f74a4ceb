#include "fuzz/cli/postgres_commands.h"

#include <algorithm>
#include <filesystem>

#include "fuzz/cli/arguments.h"
#include "fuzz/cli/cases.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/interrupt.h"
#include "fuzz/cli/progress.h"
#include "fuzz/core/campaign.h"
#include "fuzz/core/nearby.h"
#include "fuzz/core/report/words.h"
#include "fuzz/core/user_words.h"
#include "fuzz/targets/engine/workload.h"
#include "fuzz/targets/postgres/postgres_target.h"
#include "fuzz/targets/postgres/saved_state.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::cli {
namespace {

namespace postgres = fuzz::postgres;

// The kernel's schedule differs each time, so one run that passes would say little.
constexpr uint64_t kReruns = 10;

// The settings for its target. A case may come from anyone, so this shows what they would run.
fuzz::Settings TargetSettings(const std::string& path, const fuzz::Case& saved,
                              const std::string& bin, const std::string& action, bool runs_init) {
  postgres::PostgresTarget::ValidateRun(saved.run);
  fuzz::Settings settings;
  std::string lines;
  for (const char* name :
       {postgres::kBinSetting, postgres::kServerSetting, postgres::kInitSetting}) {
    if (saved.settings.contains(name)) settings[name] = saved.settings.at(name);
  }
  if (std::error_code error;
      !std::filesystem::exists(settings[postgres::kBinSetting] + "/postgres", error))
    settings.erase(postgres::kBinSetting);
  if (!bin.empty()) settings[postgres::kBinSetting] = bin;
  if (!runs_init) settings.erase(postgres::kInitSetting);
  for (const auto& [name, value] : settings) {
    for (const std::string& line : fuzz::SplitLines(value))
      lines += fmt::format("\n  {}: {}", name, line);
  }
  Tell(fmt::format("{}: found in PostgreSQL {}; {}{}", path,
                   fuzz::ValueOf(saved.settings, postgres::kVersionSetting), action, lines));
  return settings;
}

// A pass would say nothing if it came from some other version that nobody has asked for.
void Introduce(const postgres::Installation& installation, const fuzz::Case& saved,
               const fuzz::Settings& settings, bool same_major_will_do) {
  Tell(fmt::format("it runs on version {}, from {}", installation.version, installation.bin));
  const std::string version = fuzz::ValueOf(saved.settings, postgres::kVersionSetting);
  if (same_major_will_do && std::atoi(version.c_str()) != installation.major)
    throw std::runtime_error(
        fmt::format("PostgreSQL {} cannot open a cluster of {}; give --pg-bin a build of that "
                    "major version, or add --rerun",
                    installation.version, version));
  if (!same_major_will_do && !settings.contains(postgres::kBinSetting) &&
      version != installation.version)
    throw std::runtime_error(fmt::format(
        "the case's PostgreSQL {} is not on this machine; name the one to try with --pg-bin",
        version));
}

fuzz::Finding SavedFinding(const fuzz::Case& saved) {
  fuzz::Finding finding = fuzz::SavedWords(saved);
  finding.seed = saved.run.seed;
  finding.operations = saved.run.operation_count();
  return finding;
}

void Show(const PostgresReplay& replay, const fuzz::Case& saved, const faults::Image& state) {
  if (replay.trace != nullptr)
    fmt::print(replay.trace, "{}\n", fuzz::Printable(fuzz::SavedTrace(saved)));
  if (!replay.on_failing_state) return;
  replay.on_failing_state(state);
  // Or PostgreSQL would refuse it.
  const faults::Access access = state.Get(faults::kRootInode).access.value();
  std::ignore = chown(replay.state_folder.c_str(), access.owner, access.group);
  chmod(replay.state_folder.c_str(), access.mode);
}

fuzz::RunResult JudgeAgain(const PostgresReplay& replay, const fuzz::Case& saved,
                           fuzz::Settings settings) {
  const fuzz::Monitor monitor = TerminalMonitor();
  const faults::ScratchFolder scratch(true);
  const postgres::ServerSettings of_user = postgres::UserSettingsOf(settings);
  const postgres::Installation installation(settings[postgres::kBinSetting], scratch.path(),
                                            monitor);
  faults::BlockStore store(scratch.path());
  const auto state = postgres::SavedState::Load(saved, installation.user, scratch.path(), store);
  Introduce(installation, saved, settings, true);
  postgres::Examiner examiner(installation, of_user, scratch.path(), monitor);
  examiner.Vet(state.fresh);

  fuzz::RunResult result{state.state.Hash(), {.crash_states = 1}};
  const std::optional<faults::Failure> failure =
      examiner
          .Judge(state.state, saved.run.knobs.at(fuzz::kTablesKnob), state.expectation.value(),
                 state.sent)
          .failure;
  if (!failure) return result;
  result.finding.emplace(SavedFinding(saved)).failure = *failure;
  Show(replay, saved, state.state);
  return result;
}

void PerformAgain(const PostgresReplay& replay, const fuzz::Case& saved,
                  const fuzz::Settings& settings, fuzz::Summary& summary) {
  const postgres::PostgresTarget target(settings, fuzz::Branching::kFromStart, TerminalMonitor());
  Introduce(target.ground().installation, saved, settings, false);
  summary.program_facts.reset();
  summary.target = target.ground().installation.name();
  summary.tally.Add(fuzz::EmptySummary(target, "", 0).tally);
  faults::FiberPool fibers;
  bool has_struck = saved.run.lives.back().injections.empty();
  for (uint64_t attempt = 0; attempt < kReruns && summary.obstacle.empty(); ++attempt) {
    fuzz::Run run = fuzz::Nearby(saved.run, 0, attempt);
    // A pass must have been earned by some crash.
    fuzz::Life& last = run.lives.back();
    last.crash_points = std::max(last.crash_points, 1U);
    last.states_per_point = std::max(last.states_per_point, 2U);
    fuzz::RunResult result = target.Perform(run, fibers, {.has_left = Interrupted});
    if (Interrupted()) throw fuzz::Interruption();
    for (const char* fault : {"io-error", "fsync-error", "drop-fsync"})
      has_struck = has_struck || fuzz::CountOf(result.tally.faults, fault) > 0;
    summary.Add(summary.runs, run.seed, result);
    if (!result.finding || replay.accepted.contains(result.finding->id())) continue;
    const fuzz::Case anew = fuzz::ParseCase(result.finding->run, target.OperationNames());
    faults::BlockStore store;
    const postgres::Ground& ground = target.ground();
    return Show(
        replay, anew,
        postgres::SavedState::Load(anew, ground.installation.user, ground.scratch.path(), store)
            .state);
  }
  if (!has_struck && summary.obstacle.empty())
    summary.obstacle = "no run came to the call that the case makes fail";
}

}  // namespace

bool IsPostgresCase(const fuzz::Case& saved) {
  return fuzz::SettingOf(saved.settings, fuzz::kTargetSetting) == postgres::kTargetName;
}

void PostgresReplay::Run(const std::string& path, const fuzz::Case& saved,
                         fuzz::Summary& summary) const try {
  if (!rerun && saved.settings.contains(postgres::kCommitsSetting)) {
    const fuzz::Settings settings = TargetSettings(
        path, saved, bin, "judging the saved state again (--rerun records anew)", false);
    summary.Add(summary.runs, saved.run.seed, JudgeAgain(*this, saved, settings));
  } else {
    const std::string action = fmt::format("{}recording its operations anew, up to {} times",
                                           rerun ? "" : "it failed with no crash, so ", kReruns);
    PerformAgain(*this, saved, TargetSettings(path, saved, bin, action, true), summary);
  }
  for (fuzz::Group& group : summary.findings) {
    PointAt(path, group);
    group.replay_words +=
        (rerun ? " --rerun" : "") + (bin.empty() ? "" : " --pg-bin " + fuzz::ShellQuote(bin));
  }
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
} catch (const fuzz::Interruption&) {
  summary.interrupted = true;
}

fuzz::Summary ShrinkPostgresCase(const std::string& path, const fuzz::Case& saved,
                                 const std::string& bin, std::chrono::duration<double> time,
                                 const std::string& destination) try {
  const fuzz::Settings settings = TargetSettings(path, saved, bin, "trying smaller runs", true);
  const postgres::PostgresTarget target(settings, fuzz::Branching::kFromStart, TerminalMonitor());
  Introduce(target.ground().installation, saved, settings, false);
  fuzz::Finding finding = SavedFinding(saved);
  finding.run = fuzz::FormatCase(saved, target.OperationNames());
  fuzz::Summary summary = fuzz::EmptySummary(target, "shrink", saved.run.seed);
  summary.target = target.ground().installation.name();
  summary.Add(0, saved.run.seed, {.finding = finding});
  ShrinkAndSave(target, target.ground().settings, {PatienceFor(time)}, destination,
                summary.findings[0]);
  if (summary.findings[0].shown().run == finding.run)
    Tell("no smaller run fails, so the case and its finding are as they were saved");
  return summary;
} catch (const fuzz::BadCase& error) {
  throw BadInput(fmt::format("{}: {}", path, error.what()));
}

}  // namespace unplug::cli
