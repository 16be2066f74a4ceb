// What a report to PostgreSQL's developers needs: the SQL, the logs, and a script that needs only
// PostgreSQL's own programs.
#pragma once

#include "fuzz/targets/postgres/campaign_context.h"

namespace unplug::fuzz::postgres {

struct Reproduction {
  // Gives a case the settings of kSettingsBeside.
  void AddTo(Settings& settings) const;

  const CampaignContext& campaign;
  const ClusterSetup& setup;
  std::string script;  // of all lives, as ClientLog gives it
  bool has_asynchronous_commits = false;
  bool needs_no_loss = false;  // a kill is enough, or no crash at all
  // What the crash state had to hold. Nothing if it was the run that failed.
  std::optional<oracle::Ledger> ledger;
  std::string server_log;
  std::string recovery_log;
  std::string end_of_wal;
};

}  // namespace unplug::fuzz::postgres
