#include "fuzz/targets/postgres/postgres_target.h"

#include <algorithm>

#include "fuzz/core/draw.h"
#include "fuzz/targets/engine/settings.h"
#include "fuzz/targets/engine/workload.h"
#include "fuzz/targets/postgres/fresh_cluster.h"
#include "fuzz/targets/postgres/inquest.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/postgres/saved_state.h"
#include "fuzz/targets/program/brancher.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::fuzz::postgres {
namespace {

// A state costs a fifth of a life, so more of them would leave little time for new workloads.
constexpr uint32_t kMaxStatesPerLife = 24;
constexpr size_t kMaxClients = 20;
constexpr std::array kOfLoads = {OperationKind::kCopy, OperationKind::kTruncate,
                                 OperationKind::kIndex, OperationKind::kCheckpoint,
                                 OperationKind::kRollback};

bool HasOperation(uint32_t kind) {
  return kind != format::Raw(OperationKind::kCopyFile) &&
         kind <= format::Raw(OperationKind::kIndex);
}

void RequireOperation(uint32_t kind) {
  if (!HasOperation(kind))
    throw BadCase(
        fmt::format("PostgreSQL as a target has no operation {}", kOperationNames.at(kind)));
}

std::set<OperationKind> AllowedOperations(const Settings& settings) {
  std::set<OperationKind> kinds = OperationsOf(settings);
  for (const OperationKind kind : kinds) RequireOperation(format::Raw(kind));
  if (!kinds.empty()) return kinds;
  for (uint32_t kind = 0; kind < kOperationNames.size(); ++kind) {
    if (HasOperation(kind)) kinds.insert(static_cast<OperationKind>(kind));
  }
  return kinds;
}

}  // namespace

ServerSettings UserSettingsOf(const Settings& settings) {
  ServerSettings of_user = SplitLines(SettingOf(settings, kServerSetting));
  for (const std::string& setting : of_user) ValidateUserSetting(setting);
  return of_user;
}

PostgresTarget::PostgresTarget(const Settings& settings, Branching branching,
                               const Monitor& monitor)
    : operations_(AllowedOperations(settings)),
      ground_{
          settings,
          UserSettingsOf(settings),
          faults::ScratchFolder(true),
          Installation(SettingOf(settings, kBinSetting), faults::ScratchFolder().path(), monitor),
          {},
          branching} {
  const Installation& installation = ground_.installation;
  ground_.settings.erase(kOperationsSetting);
  ground_.settings[kTargetSetting] = kTargetName;
  ground_.settings[kBinSetting] = installation.bin;
  ground_.settings[kVersionSetting] = installation.version;
  if (installation.major < 14) monitor.warn("before PostgreSQL 14, amcheck checks no heap pages");

  Site site(installation, ground_.scratch.path(), monitor);
  ground_.fresh = MakeFreshCluster(site, ground_.of_user, SettingOf(settings, kInitSetting));
  Examiner(installation, ground_.of_user, ground_.scratch.path(), monitor).Vet(ground_.fresh);
  ground_.criu = CriuFor(branching, monitor);
}

std::vector<std::string> PostgresTarget::ProbeNames() const {
  return {kProbes.begin(), kProbes.end()};
}

void PostgresTarget::ValidateRun(const Run& run) {
  ValidateKnobs(run.knobs);
  ValidateOperations(run);
  for (const Life& life : run.lives) {
    for (const std::vector<Operation>& client : life.clients) {
      for (const Operation& operation : client) RequireOperation(operation.kind);
    }
  }
  if (run.lives.empty()) throw BadCase("it has no life");
  for (const Life& life : run.lives) {
    if (life.clients.size() > kMaxClients)
      throw BadCase(fmt::format("it has more than {} clients", kMaxClients));
  }
}

Workload PostgresTarget::Generate(uint64_t seed, faults::FaultSet /*faults*/) const {
  return DrawWithSeed(seed, [&] {
    // No knob makes PostgreSQL's batches and extensions small, so some runs are bulk loads.
    std::set<OperationKind> loading = operations_;
    std::erase_if(loading,
                  [](OperationKind kind) { return std::ranges::count(kOfLoads, kind) == 0; });
    const bool loads = loading.contains(OperationKind::kCopy) && DrawOneIn(4);
    Workload workload{DrawKnobs(), DrawLives(loads ? loading : operations_, loads || DrawOneIn(3)),
                      kMaxStatesPerLife};
    workload.lives.resize(std::min<size_t>(workload.lives.size(), DrawBetween(1, 2)));
    return workload;
  });
}

RunResult PostgresTarget::Perform(const Run& run, faults::FiberPool& fibers,
                                  const Audience& audience) const {
  RunResult result;
  Monitor monitor{.tell = [&](const std::string& words) { result.warnings.insert(words); }};
  if (audience.has_left) monitor.interrupted = audience.has_left;
  try {
    HoldInquest(ground_, run, fibers, monitor, result);
  } catch (const Interruption&) {
    result.obstacle = "it was interrupted";
  } catch (const std::runtime_error& error) {
    result.obstacle = fmt::format("{} (in the run with seed {:#x})", error.what(), run.seed);
  }
  return result;
}

}  // namespace unplug::fuzz::postgres
