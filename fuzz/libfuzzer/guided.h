// The two sides of a coverage-guided campaign: a libFuzzer program, and its driver.
#pragma once

#include <unordered_set>

#include "fuzz/case/case_file.h"
#include "fuzz/libfuzzer/mutator.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {

inline constexpr size_t kMaxInputBytes = size_t{64} * 1024;

struct GuidedOptions {
  std::string program;
  // New inputs go into the first directory.
  std::vector<std::string> corpus;
  Settings settings;
  FaultLimits limits;
  // Leaves out what depends on the clock: other workers' inputs, and a liking for fast ones.
  bool repeatable = false;
};

// Returns the launcher for a campaign or a shrinker whose workers are to be this libFuzzer program.
Launcher GuidedLauncher(GuidedOptions options);

// What a libFuzzer program's entry points call. Its inputs are case files. By itself it prints a
// finding and aborts, as libFuzzer expects; started by a campaign, it reports each run and goes on.
class GuidedFuzzer {
 public:
  using MakeTarget = std::function<std::unique_ptr<Target>(const Settings&)>;

  // Makes the target. `settings` and `limits` hold unless a campaign sends its own. `counters` are
  // libFuzzer's extra ones: for each probe, each situation and the target's own features.
  GuidedFuzzer(const MakeTarget& make_target, Settings settings, std::span<uint8_t> counters,
               FaultLimits limits = {});

  // Performs the input's run, and returns whether the input may join the corpus.
  bool Test(faults::Bytes input);
  // Both return the length of the new input, or zero if it has no room.
  size_t Mutate(faults::MutableBytes buffer, size_t length, uint64_t seed) const;
  size_t CrossOver(faults::Bytes first, faults::Bytes second, faults::MutableBytes out,
                   uint64_t seed) const;

 private:
  std::optional<Run> Read(faults::Bytes input) const;
  size_t Write(const Run& run, faults::MutableBytes out) const;
  void AwaitTurn(const Channel& channel);
  RunResult Perform(const Run& run);
  void Count(size_t counter, uint64_t times);

  const std::span<uint8_t> counters_;
  std::optional<Channel> channel_;
  std::unique_ptr<Target> target_;
  std::unique_ptr<Mutator> mutator_;
  std::vector<std::string> operations_;
  RunContext context_;
  std::unordered_set<uint64_t> features_;
  std::map<uint64_t, size_t> new_lives_;  // by a run's seed: its last life that had a new feature
  std::string reply_;                     // to the last request, if that is still owed
};

}  // namespace unplug::fuzz
