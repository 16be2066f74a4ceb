#include "fuzz/targets/process/program/program_target.h"

#include <fmt/format.h>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/targets/process/program/saved_program_state.h"
#include "fuzz/targets/process/program/scenario_runs.h"

namespace unplug::fuzz {
namespace {

class ProgramTrial final : public ProcessTrial {
 public:
  ProgramTrial(ScenarioRuns& runs, const Run& run, const Monitor& monitor)
      : runs_(runs), run_(run), monitor_(monitor) {}

  RecordingPtr Record(const LifeStart& start, const Life& life) override {
    if (start.earlier) return runs_.Later(start, life, monitor_);
    if (life.schedule.slow_place_odds > 0) return runs_.WithStalls(life.schedule, monitor_);
    return ProcessTrial::Record(start, life);
  }

  void Finish(RunResult& result) override {
    ProcessTrial::Finish(result);
    result.doubts.merge(runs_.Doubts());
    result.layout = runs_.pool().layout();
    runs_.MoveCountsTo(result.tally);
  }

 private:
  std::shared_ptr<Recording> RecordPlain(const LifeStart& /*start*/,
                                         const Life& /*life*/) override {
    return run_.knobs.empty() ? runs_.First(run_, monitor_) : runs_.WithHolds(monitor_, tally());
  }
  SnapshotCache* PrepareFor(faults::Injection& /*injection*/) override {
    return &runs_.PrepareForErrors(monitor_);
  }
  std::shared_ptr<Recording> RecordWithError(const faults::Injection& injection,
                                             const faults::Snapshot* from) override {
    return runs_.WithError(injection, from, monitor_);
  }

  ScenarioRuns& runs_;
  const Run& run_;
  const Monitor& monitor_;
};

TargetInfo InfoOf(const Scenario& scenario) {
  return {.title = OneLine(ShellWords(scenario.command), 60),
          .is_ranked = true,
          .most_lives = scenario.lives,
          .has_recovery = scenario.has_recovery(),
          .most_schedules = scenario.schedules.value_or(scenario.check.empty() ? 0 : UINT64_MAX)};
}

class ProgramTarget final : public ProcessTarget {
 public:
  ProgramTarget(const Settings& given, const TargetContext& context)
      : ProcessTarget(InfoOf(ScenarioOf(given)), given, context.monitor),
        scenario_(ScenarioOf(given)),
        jobs_(context.jobs) {
    settings().erase("out");
  }

  // The command is the whole workload.
  Workload Generate(uint64_t /*seed*/, faults::FaultSet /*faults*/) const override {
    return {.lives = {{}}};
  }

  void Prepare(faults::FaultSet faults) override {
    RequireWhole(scenario_, faults);
    MakeScratch();
  }

  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override {
    return std::make_unique<ProgramTrial>(*runs_, run, context.monitor);
  }

  SavedState Restore(const Case& saved) override {
    jobs_ = 1;
    const std::string disk = settings()[kDiskPathSetting];
    MakeScratch();
    Scratch& scratch = runs_->scratch();
    auto [promises, files] = LoadProgramState(saved, scratch.scratch.path(), scratch.store);
    if (disk != scratch.exec_context.directory)
      monitor().warn(
          fmt::format("the state was recorded in {}, and is judged at another path", disk));
    std::shared_ptr<ProgramJudge> judge =
        MakeJudge(scenario_, saved_promises_.emplace(std::move(promises)), runs_->pool());
    runs_->pool().BecomeCareful();
    judge->TryOnStart();
    if (IsGiven(saved.settings, kFailingLifeSetting))
      judge = MakeRestartJudge(scenario_, *saved_promises_, runs_->pool(),
                               NumberSetting(saved.settings, kFailingLifeSetting));
    return SavedState{judge,
                      {faults::DiskState(faults::kPosix, files.image, files.point), files.point,
                       files.first_harm, files.lied}};
  }

 private:
  void MakeScratch() {
    runs_ = std::make_unique<ScenarioRuns>(scenario_, branching(), jobs_, monitor(),
                                           settings()[kDiskPathSetting]);
    settings()[kDiskPathSetting] = runs_->scratch().exec_context.directory;
  }

  const Scenario scenario_;
  size_t jobs_;
  std::unique_ptr<ScenarioRuns> runs_;
  std::optional<PromiseLog> saved_promises_;
};

// Returns those of the flags, or of a case's settings, that make a scenario. The limits of the
// search stay too, for a replay that searches anew.
Settings ProgramSettings(const Flags& flags) {
  Settings settings = ScenarioSettings(flags, kProgramTarget, ScenarioOptions());
  for (const char* name : {kDiskPathSetting, "time", "max-states", "accept"}) {
    if (IsGiven(flags, name)) settings[name] = flags.at(name);
  }
  return settings;
}

std::string AdoptCase(Settings& settings, bool& records) {
  // In a case of version 1, that key holds the path. No disk's name starts with a slash.
  if (SettingOf(settings, "disk").starts_with('/'))
    settings[kDiskPathSetting] = settings.extract("disk").mapped();
  std::set<std::string> judging = {"recover", "check", "observe"};
  if (IsGiven(settings, kFailingLifeSetting)) judging.insert({"restart", "server", "ready"});
  if (IsGiven(settings, "serve-for-judge")) judging.insert({"server", "ready"});
  settings = ProgramSettings(settings);
  return AdoptScenario(settings,
                       [&](const std::string& name) { return records || judging.contains(name); });
}

}  // namespace

TargetKind ProgramKind() {
  using faults::Fault;
  return {.name = kProgramTarget,
          .make =
              [](const Settings& settings, const TargetContext& context) {
                return std::make_unique<ProgramTarget>(settings, context);
              },
          .defaults = {{Fault::kLose, Fault::kTear, Fault::kTruncate}},
          .options = ScenarioOptions(),
          .settings_of = ProgramSettings,
          .adopt_case = AdoptCase};
}

}  // namespace unplug::fuzz
