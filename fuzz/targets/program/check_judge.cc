// The judge of --check: a command that knows the promises, and exits 0 if they hold.
#include "fuzz/targets/program/judge.h"

namespace unplug::fuzz {
namespace {

class CheckJudge final : public Judge {
 public:
  using Judge::Judge;

  void TryWithNoCrash() override {
    // A failure at a promise in between is the program's: it promised too early.
    RunWithNoCrash(history().last() + 1);
    TryOnStart();
  }

 private:
  bool SeesPromises() const override { return true; }

  std::optional<Job> JobFor(size_t promise) const override {
    Job job{faults::Command::Shell(scenario().check), scenario().judge_timeout(),
            history().Lines(promise)};
    job.command.environment["UNPLUG_EXITED"] = history().HasExited(promise) ? "1" : "0";
    return job;
  }

  bool Passes(const Scene& /*scene*/, const Outcome& outcome) override {
    return outcome.succeeded();
  }

  faults::Failure Explain(const Scene& scene, const Outcome& outcome) override {
    const JudgeMessage message = MessageOf(scene, outcome);
    return {kCheckFailed, message.symptom, "after a crash, the check " + message.headline,
            "the check exits with status 0", "it " + message.details};
  }
};

}  // namespace

std::unique_ptr<Judge> MakeCheckJudge(const Scenario& scenario, History& history, Clerk& clerk) {
  return std::make_unique<CheckJudge>(scenario, history, clerk);
}

}  // namespace unplug::fuzz
