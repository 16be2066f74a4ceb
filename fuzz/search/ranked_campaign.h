// A campaign on one given workload: its floor first, and then further states, likeliest first.
#pragma once

#include "fuzz/search/campaign.h"

namespace unplug::fuzz {

// Records the workload, and takes these steps with the shard's share of each:
//   1. the floor of that recording;
//   2. its variants, such as one with syncs held back;
//   3. each error once at each place, in a run of its own, with that run's floor;
//   4. further states of the first recording;
//   5. the other errors.
// The first three are the floor. If the user's limits end the campaign before that, or anything
// else casts doubt on a pass, the summary has an error. A resume records the workload again, and
// leaves out what was done if the new recording has the same calls and promises.
Summary RunRankedCampaign(const Target& target, const CampaignOptions& options);

}  // namespace unplug::fuzz
