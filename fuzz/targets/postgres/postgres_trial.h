// One run on PostgreSQL: the recording of each life, and the judge of its crash states.
#pragma once

#include "fuzz/targets/postgres/postgres_target.h"
#include "fuzz/targets/postgres/saved_cluster.h"

namespace unplug::fuzz::postgres {

// Begins a run. The arguments outlive the trial.
std::unique_ptr<Trial> StartTrial(const CampaignContext& campaign, const Run& run,
                                  const TrialContext& context);

// Returns the state of a case, with a judge that has passed the case's fresh cluster. The campaign
// and the monitor outlive it.
SavedState RestoreState(const CampaignContext& campaign, SavedCluster cluster, const Knobs& knobs,
                        const Monitor& monitor);

}  // namespace unplug::fuzz::postgres
