// The further recordings of a workload whose tasks run side by side, each with other stalls.
#pragma once

#include <unordered_set>

#include "faults/model/explorer.h"
#include "fuzz/search/recording.h"
#include "fuzz/search/run.h"

namespace unplug::fuzz {

class Schedules {
 public:
  // Plans for the workload of this recording: none unless its tasks ran side by side, and at `most`
  // so many. With `ends_early` they end once they have long brought no new order of two calls.
  Schedules(const Recording& first, uint64_t most, bool ends_early, uint64_t seed);

  bool HasMore() const;
  faults::Schedule Next();
  // Notes the orders in one of their recordings.
  void Note(const Recording& recording);

 private:
  uint64_t most_ = 0;
  const bool ends_early_;
  faults::Random random_;
  const uint64_t first_turn_;
  uint32_t places_ = 0;  // in the first recording
  std::unordered_set<uint64_t> orders_;
  uint64_t made_ = 0;
  uint64_t made_at_last_news_ = 0;
};

}  // namespace unplug::fuzz
