// What all runs of a campaign on PostgreSQL have in common.
#pragma once

#include "fuzz/targets/postgres/fresh_cluster.h"
#include "fuzz/targets/process/snapshot_cache.h"

namespace unplug::fuzz::postgres {

// The names of the target's settings, beside those for the user's scripts.
inline constexpr const char* kBinSetting = "pg-bin";
inline constexpr const char* kServerSetting = "pg-set";  // one on each line
inline constexpr const char* kVersionSetting = "pg-version";

struct CampaignContext {
  CampaignContext(const Settings& settings, const Monitor& monitor)
      : of_user(ItemsOf(settings, kServerSetting)),
        scripts(settings),
        installation(SettingOf(settings, kBinSetting), faults::ScratchDirectory().path(), monitor),
        store(scratch.path()) {}

  ServerSettings of_user;
  UserScripts scripts;
  faults::ScratchDirectory scratch{true};
  Installation installation;
  faults::BlockStore store;  // of a case's states
  FreshClusters fresh;
  Branching branching = Branching::kAuto;
  std::string criu;
};

}  // namespace unplug::fuzz::postgres
