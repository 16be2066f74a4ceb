// Performs runs in a worker process, and starts a new one when a run has killed the last.
#pragma once

#include <chrono>
#include <memory>

#include "fuzz/core/generate.h"
#include "fuzz/core/runner.h"
#include "fuzz/core/worker.h"

namespace unplug::fuzz {

class Performer {
 public:
  // The target outlives this object. The audience's functions are called in the worker.
  explicit Performer(const Target& target, const FaultLimits& limits = {}, Audience audience = {})
      : target_(target), limits_(limits), audience_(std::move(audience)) {}

  // The run of a seed. About 1 in 50 is performed twice, and must repeat itself.
  void Start(uint64_t seed);
  void Start(const Run& run);
  // Becomes readable when the run has ended.
  int descriptor() const { return worker_->descriptor(); }
  // A finding always has its run, also when the worker has died of it.
  RunResult Finish();

  template <typename SeedOrRun>
  RunResult Perform(const SeedOrRun& what) {
    Start(what);
    return Finish();
  }

  // The run of one of our findings.
  Run RunOf(const Finding& finding) const;

 private:
  void Send(std::string request);
  Run Decode(const std::string& request) const;
  RunResult Serve(const std::string& request);

  const Target& target_;
  const FaultLimits limits_;
  const Audience audience_;
  faults::FiberPool fibers_;
  std::string request_;  // a seed in decimal, or a case
  std::unique_ptr<Worker> worker_;
};

}  // namespace unplug::fuzz
