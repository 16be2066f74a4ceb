// Makes new runs out of old ones, for the coverage-guided search.
#pragma once

#include "fuzz/search/generate.h"

namespace unplug::fuzz {

// It knows the shape of a run and not what its numbers mean, so new parts come from a run that the
// target generates. The same arguments give the same run, and each is valid and within the limits.
class Mutator {
 public:
  // Makes a mutator for the target's runs. The target outlives this object.
  Mutator(const Target& target, FaultLimits limits) : target_(target), limits_(std::move(limits)) {}

  // Returns the run without what the limits or the target's options rule out, and with its crashes
  // left to the search. Nothing if it is then not valid, or much larger than a generated one.
  std::optional<Run> Admit(Run run) const;

  // Does the same for the text of a case, and returns nothing for any other text.
  std::optional<Run> Read(std::string_view text) const;
  Run Fresh(uint64_t seed) const { return GenerateRun(target_, seed, limits_); }
  // Changes a few operations, clients, lives, knobs, schedules, faults or crashes. Now and then it
  // starts afresh, so that the search does not stay near its first finds. `new_life` is the one
  // that made the run worth keeping: the lives before it stay as they are, so that it starts as it
  // did.
  Run Mutate(const Run& run, uint64_t seed, size_t new_life = 0) const;
  // Takes lives, clients and knobs from both.
  Run CrossOver(const Run& first, const Run& second, uint64_t seed) const;

 private:
  const Target& target_;
  const FaultLimits limits_;
};

}  // namespace unplug::fuzz
