#include "fuzz/targets/driver/driver_target.h"

#include <fmt/format.h>

#include <filesystem>

#include "fuzz/case/text.h"
#include "fuzz/targets/driver/generator.h"
#include "fuzz/targets/driver/store_judge.h"
#include "fuzz/targets/driver/store_trial.h"
#include "fuzz/targets/process/process_target.h"

namespace unplug::fuzz::driver {
namespace {

TargetInfo InfoOf(const StoreScenario& scenario) {
  TargetInfo info{.title = "the store behind " + OneLine(scenario.programs.check, 60),
                  .operations = {kOperationNames.begin(), kOperationNames.end()},
                  .probes = {kCrashInClose},
                  .plain_knobs = {{kClosesKnob, 0}}};
  if (!scenario.actions.empty()) info.probes.emplace_back(kCrashInAction);
  if (scenario.programs.from.empty() && scenario.programs.setup.empty() &&
      scenario.programs.setup_client.empty())
    info.probes.emplace_back(kCrashInCreation);
  for (const auto& [name, values] : scenario.knobs) info.plain_knobs[name] = 0;
  return info;
}

class DriverTarget final : public ProcessTarget {
 public:
  DriverTarget(const Settings& given, const Monitor& its_monitor)
      : ProcessTarget(InfoOf(StoreScenario(given)), given, its_monitor), scenario_(given) {
    settings().erase("out");
  }

  Workload Generate(uint64_t seed, faults::FaultSet /*faults*/) const override {
    return DrawWorkload(seed, scenario_);
  }
  void Refine(Run& run, faults::FaultSet /*allowed*/) const override { RefineRun(run, scenario_); }

  void Validate(const Run& run) const override {
    for (const Life& life : run.lives) {
      if (life.clients.size() > scenario_.clients)
        throw BadCase("it has more clients than its scenario");
      for (const std::vector<Operation>& client : life.clients) {
        for (const Operation& operation : client) {
          if (static_cast<OperationKind>(operation.kind) == OperationKind::kAction &&
              operation.arguments[0] >= scenario_.actions.size())
            throw BadCase("it has an action that its scenario lacks");
        }
      }
    }
  }

  void Prepare(faults::FaultSet faults) override {
    RequireWhole(scenario_.programs, faults);
    SelfTest(scenario_, scratch_.emplace(scenario_.programs.user.has_value()).path(), monitor());
  }

  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override {
    return StartTrial(scenario_, scratch_.value().path(), run, context);
  }

  SavedState Restore(const Case& saved) override {
    // A store may have its own path in its files.
    const std::filesystem::path disk = RequiredSetting(saved.settings, kDiskPathSetting);
    scratch_.emplace(scenario_.programs.user.has_value(),
                     disk.parent_path().parent_path().filename());
    Workspace& workspace = workspace_.emplace(scenario_, scratch_->path(), disk);
    if (disk != workspace.scratch().exec_context.directory)
      monitor().warn(fmt::format("the state was recorded in {}, and is judged at another path",
                                 disk.native()));
    workspace.Begin(saved.run.knobs, monitor());
    return RestoreState(workspace, saved);
  }

 private:
  const StoreScenario scenario_;
  std::optional<faults::ScratchDirectory> scratch_;
  std::optional<Workspace> workspace_;  // of a saved state
};

Settings SettingsOfFlags(const Flags& flags) {
  return ScenarioSettings(flags, kTargetName, StoreOptions());
}

std::string AdoptDriverCase(Settings& settings, bool& records) {
  records = records || !settings.contains(kWritesSetting);
  settings = SettingsOfFlags(settings);
  return AdoptScenario(settings, [&](const std::string& name) {
    return records || (name != "from" && !name.starts_with("setup"));
  });
}

}  // namespace

TargetKind DriverKind() {
  using enum faults::Fault;
  return {.name = kTargetName,
          .operations = {kOperationNames.begin(), kOperationNames.end()},
          .make =
              [](const Settings& settings, const TargetContext& context) {
                return std::make_unique<DriverTarget>(settings, context.monitor);
              },
          .defaults = {{kLose, kTear, kTruncate, kKill}},
          .options = StoreOptions(),
          .settings_of = SettingsOfFlags,
          .adopt_case = AdoptDriverCase};
}

}  // namespace unplug::fuzz::driver
