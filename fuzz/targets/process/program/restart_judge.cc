// The judge of --restart: a later life must be able to do its work on the state.
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {
namespace {

// Runs the work of a later life on each state, unrecorded. With it, a life that fails is a finding
// of the crash that it starts from, and is shrunk, saved and replayed like any other.
class RestartJudge final : public ProgramJudge {
 public:
  RestartJudge(const Scenario& scenario, PromiseLog& promises, JudgePool& pool, size_t life)
      : ProgramJudge(scenario, promises, pool), life_(std::to_string(life)) {}

  void Save(const CheckedState* state, Case& saved) override {
    ProgramJudge::Save(state, saved);
    saved.settings[kFailingLifeSetting] = life_;
  }

 private:
  void TryWithNoCrash() override {}
  bool SeesPromises() const override { return true; }
  uint64_t KeyOfFiles(const JudgedFiles& state) const override {
    return faults::Mix(ProgramJudge::KeyOfFiles(state), faults::Hash(life_));
  }

  std::optional<Job> JobFor(size_t promise) const override {
    Job job = JobAfterRecovery(scenario(), scenario().restart);
    if (!scenario().server.empty()) job.server = scenario().ServerOfJob(/*stops=*/false);
    job.acks = promises().Lines(promise);
    job.command.environment["UNPLUG_LIFE"] = life_;
    return job;
  }

  bool Passes(const JudgedFiles& /*state*/, const JobResult& result) override {
    return result.succeeded();
  }

  faults::Failure Explain(const JudgedFiles& state, const JobResult& result) override {
    // What it prints beside its errors are promises.
    JobResult said = result;
    if (!said.errors.empty()) said.output.clear();
    const JudgeMessage message = MessageOf(state, said);
    return {kRecoveryFailed, message.symptom, "after a crash, --restart " + message.headline,
            "--restart exits with status 0", "it " + message.details};
  }

  const std::string life_;
};

}  // namespace

std::unique_ptr<ProgramJudge> MakeRestartJudge(const Scenario& scenario, PromiseLog& promises,
                                               JudgePool& pool, size_t life) {
  return std::make_unique<RestartJudge>(scenario, promises, pool, life);
}

}  // namespace unplug::fuzz
