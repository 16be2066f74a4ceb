// What each way to perform a run needs: its trial, its result, and the reporting of its findings.
#pragma once

#include "fuzz/search/finding_builder.h"
#include "fuzz/search/runner.h"
#include "fuzz/search/tracing.h"

namespace unplug::fuzz {

class RunnerBase {
 public:
  // The arguments outlive this object.
  RunnerBase(const Target& target, const Run& run, RunContext& context, const RunOptions& options);
  RunnerBase(const RunnerBase&) = delete;
  RunnerBase& operator=(const RunnerBase&) = delete;
  virtual ~RunnerBase() = default;

  // Starts the trial, and does the work. Whatever keeps that from a verdict is the result's
  // `error`, but for the UnreliableJudge of a ranked target, which goes to the caller.
  RunResult Perform();

 protected:
  virtual void Work() = 0;

  bool HasFinding() const { return !result_.findings.empty(); }
  void CountHits(const Recording& recording);
  // Adds the finding for a crash that fails. It comes after those of `chain`, in this life.
  void Report(CrashChain chain, CrashChecker& checker, const Defect& defect);
  void Report(const FailureContext& failed);
  // Real processes are traced afterwards: as their finding's timeline, or else whole.
  void TellPassingRecording(const Recording& recording) const;

  const Target& target_;
  const TargetInfo& info_;
  const Run& run_;
  const RunOptions& options_;
  const RunObserver& observer_;
  RunResult result_;
  Monitor monitor_;
  TrialContext trial_context_;
  Tracing tracing_{observer_, trial_context_.trace};
  std::unique_ptr<Trial> trial_;

 private:
  // Gives the observer the end of the trace, and the files that fail.
  void Show(const FailureContext& failed, const Finding& finding);
};

}  // namespace unplug::fuzz
