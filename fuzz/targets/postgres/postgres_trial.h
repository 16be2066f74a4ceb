// One run on PostgreSQL: turns each recorded life into what the search needs.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/postgres/campaign_context.h"

namespace unplug::fuzz::postgres {

// Begins a run. The arguments outlive the trial.
std::unique_ptr<Trial> StartTrial(const CampaignContext& campaign, const Run& run,
                                  const TrialContext& context);

}  // namespace unplug::fuzz::postgres
