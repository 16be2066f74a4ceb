#include "fuzz/targets/postgres/postgres_target.h"

#include <algorithm>
#include <filesystem>

#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/cluster_judge.h"
#include "fuzz/targets/postgres/generator.h"
#include "fuzz/targets/postgres/postgres_trial.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/process/process_target.h"
#include "fuzz/targets/process/snapshot_cache.h"
#include "fuzz/workload/operations_option.h"
#include "fuzz/workload/workload.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr size_t kMaxClients = 20;

void RequireOperation(uint32_t kind) {
  if (!HasOperation(static_cast<OperationKind>(kind)))
    throw BadCase(
        fmt::format("PostgreSQL as a target has no operation {}", OperationNames().at(kind)));
}

std::set<OperationKind> ChosenOperations(const Settings& settings) {
  std::set<OperationKind> kinds = OperationsOf(settings, OperationNames());
  for (const OperationKind kind : kinds) RequireOperation(format::Raw(kind));
  return kinds;
}

class PostgresTarget final : public ProcessTarget {
 public:
  PostgresTarget(const Settings& given, const Monitor& its_monitor)
      : ProcessTarget({"PostgreSQL",
                       "",
                       {OperationNames().begin(), OperationNames().end()},
                       {kProbes.begin(), kProbes.end()},
                       PlainKnobs()},
                      given, its_monitor),
        operations_(ChosenOperations(given)) {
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
    const ServerSettings of_user = ForServer(campaign.of_user);
    campaign.fresh = MakeFreshClusters(dirs, of_user, campaign.scripts.init);
    ClusterChecker checker(campaign, monitor());
    checker.SelfTest(campaign.fresh.usual(), "with no crash");
    if (!campaign.scripts.workloads.empty())
      checker.SelfTest(
          TryWorkloads(dirs, campaign.fresh.usual(), of_user, campaign.scripts.workloads),
          "after --pg-workload, with no crash");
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
    return DrawWorkload(seed, operations_);
  }
  void Refine(Run& run, faults::FaultSet allowed) const override { RefineRun(run, allowed); }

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
    return RestoreState(campaign, std::move(cluster), monitor());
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
  Settings settings = {{kTargetSetting, kTargetName},
                       {kOperationsSetting, SettingOf(flags, kOperationsFlag)}};
  for (const char* name : {kBinSetting, kServerSetting, "branch"}) {
    if (IsGiven(flags, name)) settings[name] = flags.at(name);
  }
  ReadUserScripts(flags, settings);
  return settings;
}

std::string AdoptPostgresCase(Settings& settings, bool& records) {
  records = records || !settings.contains(kCommitsSetting);
  const Settings saved = std::exchange(settings, {});
  std::string lines =
      fmt::format("; it was found in PostgreSQL {}", RequiredSetting(saved, kVersionSetting));
  for (const std::string name :
       {kBinSetting, kServerSetting, kInitSetting, kWorkloadSetting, kCheckSetting}) {
    std::error_code error;
    if (!saved.contains(name) ||
        (name == kBinSetting && !std::filesystem::exists(saved.at(name) + "/postgres", error)))
      continue;
    std::string text = settings[name] = saved.at(name);
    // A saved state is only checked.
    if (!records && (name == kInitSetting || name == kWorkloadSetting)) continue;
    std::ranges::replace(text, '\0', '\n');
    for (const std::string& line : SplitLines(text)) lines += fmt::format("\n  {}: {}", name, line);
  }
  // One run has too few errors to be worth a snapshot.
  settings.insert({{kTargetSetting, kTargetName},
                   {kVersionSetting, saved.at(kVersionSetting)},
                   {"branch", "rerun"}});
  return lines;
}

}  // namespace

TargetKind PostgresKind() {
  using enum Option::Type;
  return {.name = kTargetName,
          .operations = {OperationNames().begin(), OperationNames().end()},
          .make =
              [](const Settings& settings, const TargetContext& context) {
                return std::make_unique<PostgresTarget>(settings, context.monitor);
              },
          // Under posix PostgreSQL fails at once, since it counts on the sync of a new file to
          // cover its name.
          .defaults = {.faults = faults::kHonestFaults, .draws_profile = true},
          .options =
              {OperationsOption(),
               {kBinSetting, kText, "DIR",
                "The directory of PostgreSQL's programs (default: from pg_config, or the case's)",
                Option::kShown | Option::kOverridesCase},
               {kServerSetting, kList, "NAME=VALUE", "A setting for its server; may be repeated",
                Option::kDecidesRuns},
               {kInitSetting, kText, "FILE", "A psql script to run once on the new cluster",
                Option::kShown, "", "", kInitSetting, "pg-init script"},
               {kWorkloadSetting, kList, "FILE",
                "A pgbench script that clients run beside the generated work; may be repeated",
                Option::kShown, "", "", kWorkloadSetting, "pg-workload script"},
               {kCheckSetting, kText, "FILE",
                "Queries that must each return true, or no rows, after every recovery",
                Option::kShown, "", "", kCheckSetting, "pg-check script"},
               BranchOption()},
          .settings_of = SettingsOfFlags,
          .adopt_case = AdoptPostgresCase};
}

}  // namespace unplug::fuzz::postgres
