// An unmodified PostgreSQL as a target.
#pragma once

#include "faults/system/scratch_directory.h"
#include "fuzz/search/target_kind.h"
#include "fuzz/targets/postgres/installation.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/process/snapshot_cache.h"

namespace unplug::fuzz::postgres {

inline constexpr const char* kTargetName = "postgres";

// The names of its settings.
inline constexpr const char* kBinSetting = "pg-bin";
inline constexpr const char* kServerSetting = "pg-set";  // one on each line
inline constexpr const char* kInitSetting = "pg-init";   // the script itself
inline constexpr const char* kVersionSetting = "pg-version";

// What all runs of a campaign have in common.
struct CampaignContext {
  CampaignContext(const Settings& settings, const Monitor& monitor);

  ServerSettings of_user;
  bool has_init_script = false;
  faults::ScratchDirectory scratch{true};
  Installation installation;
  faults::BlockStore store;  // of a case's states
  faults::Image fresh;       // the cluster from which each run starts
  Branching branching = Branching::kAuto;
  std::string criu;
};

TargetKind PostgresKind();

}  // namespace unplug::fuzz::postgres
