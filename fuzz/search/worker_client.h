// Performs runs in a worker process, and starts a new one when a run has killed the last.
#pragma once

#include "fuzz/search/generate.h"
#include "fuzz/search/run_options.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/worker.h"

namespace unplug::fuzz {

// Starts a worker that is another program. That chooses a run of its own when it is sent a seed,
// and notes each run as a case before it performs it.
using Launcher = std::function<std::unique_ptr<Worker>(uint64_t seed)>;

class WorkerClient {
 public:
  // Makes a client, whose worker starts with its first run. The target outlives this object. The
  // observer's functions are called in the worker.
  explicit WorkerClient(const Target& target, FaultLimits limits = {}, RunOptions options = {},
                        Launcher launcher = {})
      : target_(target),
        limits_(std::move(limits)),
        options_(std::move(options)),
        launcher_(std::move(launcher)) {}

  void Start(uint64_t seed);
  void Start(const Run& run);
  // Returns the worker that has the latest run.
  Worker& worker() { return *worker_; }
  // Waits for the run, and returns its result. A finding always has its run, also when the worker
  // has died of it.
  RunResult Finish();

  // Ends the run, and its worker too unless it ends at once.
  void Abandon();

  template <typename SeedOrRun>
  RunResult Perform(const SeedOrRun& what) {
    Start(what);
    return Finish();
  }

  // Returns the run of one of our findings.
  Run RunOf(const Finding& finding) const;

 private:
  void Send(uint64_t seed, std::string request);
  Run Decode(const std::string& request) const;
  [[noreturn]] void Serve(const Channel& channel) const;

  const Target& target_;
  const FaultLimits limits_;
  const RunOptions options_;
  const Launcher launcher_;
  std::string request_;  // a seed in decimal, or a case
  std::unique_ptr<Worker> worker_;
  bool spoiled_ = false;  // a finding may have left anything behind in the worker
};

}  // namespace unplug::fuzz
