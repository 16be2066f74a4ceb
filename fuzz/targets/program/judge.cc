#include "fuzz/targets/program/judge.h"

#include <fmt/core.h>
#include <sys/wait.h>

namespace unplug::fuzz {
namespace {

using faults::Failure;

// What is a finding even on a disk that lies.
std::optional<Failure> Breakdown(const Outcome& outcome, Seconds timeout) {
  // A shell reports the signal of its command as a status.
  const int signal =
      WIFSIGNALED(outcome.status) ? WTERMSIG(outcome.status) : WEXITSTATUS(outcome.status) - 128;
  const bool broke = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
                     signal == SIGFPE || outcome.errors.find("Sanitizer:") != std::string::npos;
  if (!broke && signal != SIGABRT) return std::nullopt;
  const std::string seen = Describe(outcome, timeout);
  return Failure{broke ? "sanitizer" : "assertion", "", "on damaged files, the judge " + seen,
                 "damaged files give an error", seen};
}

}  // namespace

uint64_t Judge::KeyOf(const Scene& scene) const {
  return faults::Mix(scene.image.Hash(),
                     SeesPromises() ? history_.DigestOf(history_.LastBefore(scene.point)) : 0);
}

void Judge::Submit(const Scene& scene) {
  if (const std::optional<Job> job = JobFor(history_.LastBefore(scene.point)))
    clerk_.Submit(KeyOf(scene), scene.image, *job);
}

Outcome Judge::Run(const Scene& scene) {
  const std::optional<Job> job = JobFor(history_.LastBefore(scene.point));
  return job ? clerk_.Run(KeyOf(scene), scene.image, *job) : Outcome();
}

Outcome Judge::RunWithNoCrash(size_t promise) {
  Outcome outcome = Run(SceneOfPromise(promise));
  if (outcome.succeeded() || history_.met_an_error()) return outcome;
  throw UselessJudge(
      fmt::format("the judge fails with no crash: on the files as they are at {}, {} {}{}{}",
                  history_.NameOf(promise), scenario_.check.empty() ? "--observe" : "--check",
                  outcome.timed_out ? Describe(outcome, scenario_.judge_timeout())
                                    : faults::DescribeStatus(outcome.status),
                  promise == 0 ? " (the power can fail before the command has done anything)" : "",
                  LastLines(outcome.output + outcome.errors)));
}

void Judge::TryOnStart() { RunWithNoCrash(0); }

void Judge::Repeat(const Scene& scene) {
  Run(scene);
  if (SeesPromises()) return;
  const size_t last = history_.LastBefore(scene.point);
  for (const size_t promise : {last, last + 1}) Run(SceneOfPromise(promise));
}

Scene Judge::EmptyScene() {
  Scene scene{.point = history_.MomentOf(history_.last() + 1)};
  scene.image.Edit(faults::kRootInode).access = history_.At(0).Get(faults::kRootInode).access;
  return scene;
}

std::string Judge::PartialAdvice() {
  return "either a change is not atomic, or several commits share one promise (then print a line "
         "after each commit)";
}

Ruling Judge::Rule(const Scene& scene) {
  const Outcome outcome = Run(scene);
  if (outcome.timed_out) {
    const std::string seen = Describe(outcome, scenario_.judge_timeout());
    return {Failure{kHang, "", "after a crash, the judge " + seen, "the judge ends", seen}};
  }
  std::optional<Failure> failure = Examine(scene, outcome);
  if (!failure) return {};
  const bool lost = failure->kind == kLost;
  if (scene.lied) {
    const Verdict harm = outcome.succeeded() ? Verdict::kSilentlyWrong : Verdict::kRefused;
    return {Breakdown(outcome, scenario_.judge_timeout()), lost ? Verdict::kLostSuffix : harm};
  }
  if ((lost && scenario_.allow_loss) || (failure->kind == kPartial && scenario_.allow_partial))
    return {};
  return {std::move(failure)};
}

std::unique_ptr<Judge> MakeJudge(const Scenario& scenario, History& history, Clerk& clerk) {
  if (scenario.check.empty() && scenario.observe.empty())
    return MakeFileJudge(scenario, history, clerk);
  const faults::Image start = history.At(0);
  const faults::Image end = history.At(history.MomentOf(history.last() + 1));
  clerk.Prepare({&start, &end});
  return (scenario.check.empty() ? MakeObserveJudge : MakeCheckJudge)(scenario, history, clerk);
}

}  // namespace unplug::fuzz
