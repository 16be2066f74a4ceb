#include "fuzz/targets/postgres/postgres_target.h"

#include <algorithm>
#include <filesystem>

#include "fuzz/case/stored_files.h"
#include "fuzz/case/text.h"
#include "fuzz/search/draw.h"
#include "fuzz/targets/postgres/fresh_cluster.h"
#include "fuzz/targets/postgres/postgres_trial.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/postgres/saved_cluster.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/targets/process/snapshot_cache.h"
#include "fuzz/workload/operations_option.h"
#include "fuzz/workload/workload.h"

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

class PostgresTarget final : public ProcessTarget {
 public:
  PostgresTarget(const Settings& given, const Monitor& its_monitor)
      : ProcessTarget({"PostgreSQL",
                       "",
                       {kOperationNames.begin(), kOperationNames.end()},
                       {kProbes.begin(), kProbes.end()},
                       PlainKnobs()},
                      given, its_monitor),
        operations_(AllowedOperations(given)) {
    for (const std::string& setting : ItemsOf(given, kServerSetting)) ValidateUserSetting(setting);
    settings().erase(kOperationsSetting);
  }

  // Makes the fresh cluster, and tries the checks on it.
  void Prepare(faults::FaultSet faults) override {
    const bool has_named_build = IsGiven(settings(), kBinSetting);
    const std::string version = SettingOf(settings(), kVersionSetting);
    CampaignContext& campaign = FindInstallation();
    const Installation& installation = campaign.installation;
    // A pass would say nothing if it came from some other version that nobody has asked for.
    if (!version.empty() && !has_named_build && version != installation.version)
      throw std::runtime_error(fmt::format(
          "the case's PostgreSQL {} is not on this machine; name the one to try with --pg-bin",
          version));
    if (installation.major < 14)
      monitor().warn("before PostgreSQL 14, amcheck checks no heap pages");
    ServerDirectories dirs(installation, campaign.scratch.path(), monitor());
    campaign.fresh = MakeFreshCluster(dirs, campaign.of_user, SettingOf(settings(), kInitSetting));
    ClusterChecker(installation, campaign.of_user, campaign.scratch.path(), monitor())
        .SelfTest(campaign.fresh);
    campaign.branching = branching();
    if (faults.Has(faults::Fault::kIoError) || faults.Has(faults::Fault::kFsyncError))
      campaign.criu = CriuFor(branching(), monitor());
  }

  void Validate(const Run& run) const override {
    ValidateKnobs(run.knobs);
    ValidateOperations(run);
    for (const Life& life : run.lives) {
      if (life.clients.size() > kMaxClients)
        throw BadCase(fmt::format("it has more than {} clients", kMaxClients));
      for (const std::vector<Operation>& client : life.clients) {
        for (const Operation& operation : client) RequireOperation(operation.kind);
      }
    }
  }

  Workload Generate(uint64_t seed, faults::FaultSet /*faults*/) const override {
    return DrawWithSeed(seed, [&] {
      // No knob makes PostgreSQL's batches and extensions small, so some runs are bulk loads.
      std::set<OperationKind> loading = operations_;
      std::erase_if(loading,
                    [](OperationKind kind) { return std::ranges::count(kOfLoads, kind) == 0; });
      const bool loads = loading.contains(OperationKind::kCopy) && DrawOneIn(4);
      Workload workload{DrawKnobs(),
                        DrawLives(loads ? loading : operations_, loads || DrawOneIn(3)),
                        kMaxStatesPerLife};
      workload.lives.resize(std::min<size_t>(workload.lives.size(), DrawBetween(1, 2)));
      // A life with no clients only recovers, and is crashed in the midst of that.
      if (DrawOneIn(3)) workload.lives.resize(workload.lives.size() + DrawBetween(1, 2));
      return workload;
    });
  }

  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override {
    return StartTrial(*campaign_, run, context);
  }

  SavedState Restore(const Case& saved) override {
    const std::string version = RequiredSetting(saved.settings, kVersionSetting);
    CampaignContext& campaign = FindInstallation();
    const Installation& installation = campaign.installation;
    SavedCluster cluster =
        SavedCluster::Load(saved, installation.user, campaign.scratch.path(), campaign.store);
    if (std::atoi(version.c_str()) != installation.major)
      throw std::runtime_error(
          fmt::format("PostgreSQL {} cannot open a cluster of {}; give --pg-bin a build of that "
                      "major version, or add --rerun",
                      installation.version, version));
    return RestoreState(campaign, std::move(cluster), saved.run.knobs, monitor());
  }

 private:
  CampaignContext& FindInstallation() {
    campaign_ = std::make_unique<CampaignContext>(settings(), monitor());
    const Installation& installation = campaign_->installation;
    settings()[kBinSetting] = installation.bin;
    settings()[kVersionSetting] = installation.version;
    SetBuild(installation.name());
    monitor().tell(
        fmt::format("it is version {}, from {}", installation.version, installation.bin));
    return *campaign_;
  }

  const std::set<OperationKind> operations_;
  std::unique_ptr<CampaignContext> campaign_;
};

Settings SettingsOfFlags(const Flags& flags) {
  // Each case holds it.
  constexpr size_t kMaxInitBytes = size_t{16} << 20;
  Settings settings = {{kTargetSetting, kTargetName},
                       {kOperationsSetting, SettingOf(flags, kOperationsFlag)}};
  for (const char* name : {kBinSetting, kServerSetting, "branch"}) {
    if (IsGiven(flags, name)) settings[name] = flags.at(name);
  }
  if (!IsGiven(flags, kInitSetting)) return settings;
  const std::string& path = flags.at(kInitSetting);
  settings[kInitSetting] = ReadTextFile(path, kMaxInitBytes);
  if (settings[kInitSetting].find('\0') != std::string::npos)
    throw BadInput(fmt::format("{}: it holds a zero byte, so it is no SQL script", path));
  return settings;
}

std::string AdoptPostgresCase(Settings& settings, bool& records) {
  records = records || !settings.contains(kCommitsSetting);
  const Settings saved = std::exchange(settings, {});
  std::string lines =
      fmt::format("; it was found in PostgreSQL {}", RequiredSetting(saved, kVersionSetting));
  for (const std::string name : {kBinSetting, kServerSetting, kInitSetting}) {
    std::error_code error;
    if (!saved.contains(name) || (name == kInitSetting && !records) ||
        (name == kBinSetting && !std::filesystem::exists(saved.at(name) + "/postgres", error)))
      continue;
    for (const std::string& line : SplitLines(settings[name] = saved.at(name)))
      lines += fmt::format("\n  {}: {}", name, line);
  }
  // One run has too few errors to be worth a snapshot.
  settings.insert({{kTargetSetting, kTargetName},
                   {kVersionSetting, saved.at(kVersionSetting)},
                   {"branch", "rerun"}});
  return lines;
}

}  // namespace

CampaignContext::CampaignContext(const Settings& settings, const Monitor& monitor)
    : of_user(ItemsOf(settings, kServerSetting)),
      has_init_script(settings.contains(kInitSetting)),
      installation(SettingOf(settings, kBinSetting), faults::ScratchDirectory().path(), monitor),
      store(scratch.path()) {}

TargetKind PostgresKind() {
  using enum Option::Type;
  return {.name = kTargetName,
          .operations = {kOperationNames.begin(), kOperationNames.end()},
          .make =
              [](const Settings& settings, const TargetContext& context) {
                return std::make_unique<PostgresTarget>(settings, context.monitor);
              },
          // xfs allows all that ext4 does. Under posix PostgreSQL fails at once, since it counts on
          // the sync of a new file to cover its name.
          .defaults = {faults::kHonestFaults, faults::FindProfile("xfs")},
          .options =
              {OperationsOption(),
               {kBinSetting, kText, "DIR",
                "The directory of PostgreSQL's programs (default: from pg_config, or the case's)",
                Option::kShown | Option::kOverridesCase},
               {kServerSetting, kList, "NAME=VALUE", "A setting for its server; may be repeated",
                Option::kDecidesRuns},
               {kInitSetting, kText, "FILE", "A psql script to run once on the new cluster",
                Option::kShown, "", "", kInitSetting, "pg-init script"},
               BranchOption()},
          .settings_of = SettingsOfFlags,
          .adopt_case = AdoptPostgresCase};
}

}  // namespace unplug::fuzz::postgres
