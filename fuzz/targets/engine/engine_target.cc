#include "fuzz/targets/engine/engine_target.h"

#include <algorithm>

#include "fuzz/case/case_file.h"
#include "fuzz/targets/engine/engine_trial.h"
#include "fuzz/targets/engine/settings.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz {

namespace {

TargetInfo EngineInfo() {
  TargetInfo info{"the engine",
                  "",
                  {kOperationNames.begin(), kOperationNames.end()},
                  {format::kProbeNames.begin(), format::kProbeNames.end()},
                  DefaultKnobs()};
  info.probes.emplace_back(kTornPageProbe);
  return info;
}

bool LoadsUserFile(const Run& run) {
  const auto loads = [](const std::vector<Operation>& client) {
    return std::ranges::count(client, format::Raw(OperationKind::kCopyFile), &Operation::kind) > 0;
  };
  return std::ranges::any_of(
      run.lives, [&](const Life& life) { return std::ranges::any_of(life.clients, loads); });
}

}  // namespace

void EngineTarget::Validate(const Run& run) const {
  ValidateWorkload(run);
  if (LoadsUserFile(run) && !options_.user_file)
    throw BadCase("it has a copy-file operation, and no copy-data setting");
}

EngineTarget::EngineTarget(Options options) : Target(EngineInfo()), options_(std::move(options)) {
  if (options_.operations.empty()) {
    for (size_t kind = 0; kind < kOperationNames.size(); ++kind)
      options_.operations.insert(static_cast<OperationKind>(kind));
  }
  // The user's file is one of the COPY operations.
  if (options_.operations.contains(OperationKind::kCopy))
    options_.operations.insert(OperationKind::kCopyFile);
  if (!options_.user_file) options_.operations.erase(OperationKind::kCopyFile);
}

Workload EngineTarget::Generate(uint64_t seed, faults::FaultSet faults) const {
  return GenerateWorkload(seed, faults, options_.operations);
}

void EngineTarget::Refine(Run& run, faults::FaultSet /*allowed*/) const {
  for (Life& life : run.lives) {
    faults::Random random(~life.schedule.seed);
    const bool lurks = Lurks(life.clients.at(0));
    if (lurks || random.OneIn(4))
      life.schedule.aimed_stall_odds = random.Pick(std::array{1U, 2U}) * (lurks ? 1 : 8);
  }
}

Settings EngineTarget::SettingsFor(const Run& run) const {
  Settings settings = options_.settings;
  settings.erase(kOperationsSetting);
  if (!LoadsUserFile(run))
    std::erase_if(settings, [](const auto& setting) { return setting.first != kBugSetting; });
  return settings;
}

bool EngineTarget::Generates(const Operation& operation) const {
  return options_.operations.contains(static_cast<OperationKind>(operation.kind)) &&
         InsertedBytes(operation) <= kMaxOperationBytes;
}

std::unique_ptr<Trial> EngineTarget::Start(const Run& run, const TrialContext& context) const {
  return std::make_unique<EngineTrial>(run, context, options_.bug, options_.user_file.get());
}

}  // namespace unplug::fuzz
