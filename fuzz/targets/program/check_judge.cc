// The judge of --check: a command that knows the promises, and exits 0 if they hold.
#include "fuzz/targets/program/judge.h"

namespace unplug::fuzz {
namespace {

class CheckJudge final : public Judge {
 public:
  using Judge::Judge;

  void Vet(const Monitor& monitor) override {
    // A failure at a promise in between is the program's: it promised too early.
    RunWithNoCrash(history().last() + 1);
    TryOnStart();
    if (Run(EmptyScene()).succeeded())
      monitor.warn(
          "weak judge: --check also passes an empty directory after the exit, so it may not see "
          "lost data");
  }

 private:
  bool SeesPromises() const override { return true; }

  std::optional<Job> JobFor(size_t promise) const override {
    Job job{faults::Command::Shell(scenario().check), scenario().judge_timeout(),
            history().Lines(promise)};
    job.command.environment["UNPLUG_EXITED"] = history().HasExited(promise) ? "1" : "0";
    return job;
  }

  std::optional<faults::Failure> Examine(const Scene& /*scene*/, const Outcome& outcome) override {
    if (outcome.succeeded()) return std::nullopt;
    const std::string seen = Describe(outcome, scenario().judge_timeout());
    return faults::Failure{kCheckFailed, "", "after a crash, the check " + seen,
                           "the check exits with status 0", "it " + seen};
  }
};

}  // namespace

std::unique_ptr<Judge> MakeCheckJudge(const Scenario& scenario, History& history, Clerk& clerk) {
  return std::make_unique<CheckJudge>(scenario, history, clerk);
}

}  // namespace unplug::fuzz
