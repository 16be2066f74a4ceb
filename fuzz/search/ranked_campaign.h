// A campaign on one given workload: its floor first, and then further states, likeliest first.
#pragma once

#include "fuzz/search/campaign.h"

namespace unplug::fuzz {

// Records the workload, and takes these steps with the shard's share of each:
//   1. the floor of that recording;
//   2. its variants, such as one with syncs held back;
//   3. each error once at each place, in a run of its own, with that run's floor;
//   4. a few recoveries and later lives at each depth, each with the start of its floor.
// That is the floor. The rest of the budget goes in equal parts to further states of the first
// recording, the other errors, further schedules, and further recoveries and lives.
//
// If the user's limits end the campaign short of the floor, or anything else casts doubt on a pass,
// the summary has an error. A resume records the workload again, and leaves out what was done of
// the floor and of the errors if the new recording has the same calls and promises.
Summary RunRankedCampaign(const Target& target, const CampaignOptions& options);

}  // namespace unplug::fuzz
