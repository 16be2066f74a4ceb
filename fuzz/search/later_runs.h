// What a ranked campaign records next from the crash states of its recordings: a recovery, a later
// life, or either with an injected error.
#pragma once

#include <unordered_set>

#include "faults/model/explorer.h"
#include "fuzz/search/crash_chain.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

struct LaterRun {
  // Returns the life that its recording belongs to. They count from zero.
  size_t life() const { return from.empty() ? 0 : from.back().life + (only_recovers ? 0 : 1); }

  CrashChain from;  // empty for a recording from the start
  bool only_recovers = false;
  std::optional<faults::Injection> injection;
};

// There are far more of them than can be made, so it hands out as many different ones as it can.
// The depths take turns of a few runs, so that a short chain is met before a long one. Within a
// depth, the kinds of crash take turns: at which place in the program, and with which harm. One
// that leaves debris, such as a torn tail or a leftover file, has three turns for each of
// another's.
class LaterRuns {
 public:
  // A shard takes its share of the states of the first recording.
  LaterRuns(const TargetInfo& target, faults::FaultSet faults, uint64_t seed, faults::Shard shard)
      : target_(target), faults_(faults), shard_(shard), random_(seed) {}

  // Returns how many of them belong to the floor, of all shards together.
  uint64_t floor_size() const;
  // Takes the recording that a run has made, as a source of further ones.
  void Offer(const LaterRun& run, const RecordingPtr& recording);
  bool empty() const { return waiting_ == 0; }
  LaterRun Take();

 private:
  struct Kind {
    std::vector<LaterRun> runs;
    uint64_t offers = 0;
    uint64_t turns = 0;  // that it has had, each weighted
    uint64_t weight = 1;
  };
  struct Depth {
    std::map<uint64_t, Kind> kinds;
    uint64_t waiting = 0;
    uint64_t turns = 0;
  };

  void OfferErrors(const LaterRun& run, const Recording& recording);
  // `state` stands for the crash's files and promises.
  void OfferStart(const CrashChain& chain, uint64_t state, bool has_debris);
  void Add(LaterRun run, uint64_t kind_key, bool has_debris);

  const TargetInfo& target_;
  const faults::FaultSet faults_;
  const faults::Shard shard_;
  faults::Random random_;
  // By whether an error is involved, the life, and the recoveries in a row.
  std::map<std::tuple<bool, size_t, size_t>, Depth> depths_;
  std::unordered_set<uint64_t> seen_;
  uint64_t waiting_ = 0;
};

}  // namespace unplug::fuzz
