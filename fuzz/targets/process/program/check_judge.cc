// The judge of --check: a command that knows the promises, and exits 0 if they hold.
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {
namespace {

class CheckJudge final : public ProgramJudge {
 public:
  using ProgramJudge::ProgramJudge;

 private:
  bool SeesPromises() const override { return true; }

  std::optional<Job> JobFor(size_t promise) const override {
    Job job = JobAfterRecovery(scenario(), scenario().check);
    job.acks = promises().Lines(promise);
    job.command.environment["UNPLUG_EXITED"] = promises().HasExited(promise) ? "1" : "0";
    return job;
  }

  bool Passes(const JudgedFiles& /*state*/, const JobResult& result) override {
    return result.succeeded();
  }

  faults::Failure Explain(const JudgedFiles& state, const JobResult& result) override {
    const JudgeMessage message = MessageOf(state, result);
    return {kCheckFailed, message.symptom, "after a crash, the check " + message.headline,
            "the check exits with status 0", "it " + message.details};
  }
};

}  // namespace

std::unique_ptr<ProgramJudge> MakeCheckJudge(const Scenario& scenario, PromiseLog& promises,
                                             JudgePool& pool) {
  return std::make_unique<CheckJudge>(scenario, promises, pool);
}

}  // namespace unplug::fuzz
