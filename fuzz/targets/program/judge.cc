#include "fuzz/targets/program/judge.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include "fuzz/core/report/words.h"

namespace unplug::fuzz {
namespace {

using faults::Failure;

// A judge that fails at random passes n rounds of a recheck less than once in 4^n times.
constexpr int kMinRecheckRounds = 2;
constexpr int kMaxRecheckRounds = 8;
constexpr Seconds kTimeForRechecks{10};
constexpr size_t kMaxBytesPrinted = size_t{16} << 20;

void AddNames(const faults::Image& image, DataWords& words) {
  for (uint32_t number = 0; image.Has(faults::Inode{number}); ++number) {
    for (const auto& [name, child] : image.Get(faults::Inode{number}).entries)
      AddWords(name, words);
  }
}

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
  RunAgain(SceneOfPromise(promise));
  throw UselessJudge(
      fmt::format("the judge fails with no crash: on the files as they are at {}, {} {}{}{}",
                  history_.NameOf(promise), scenario_.check.empty() ? "--observe" : "--check",
                  outcome.timed_out ? Describe(outcome, scenario_.judge_timeout())
                                    : faults::DescribeStatus(outcome.status),
                  promise == 0 ? " (the power can fail before the command has done anything)" : "",
                  LastLines(outcome.output + outcome.errors)));
}

void Judge::TryOnStart() { RunWithNoCrash(0); }

Outcome Judge::RunAgain(const Scene& scene) {
  std::optional<Job> job = JobFor(history_.LastBefore(scene.point));
  if (!job) return {};
  const Outcome first = Run(scene);
  job->keeps_all = true;
  Outcome again = clerk_.RunOnce(scene.image, *job, /*on_plain_copy=*/true);
  RequireAgreement(first, again, scene.image, *job);
  return again;
}

std::string Judge::Recheck(const Scene& scene) {
  const size_t last = history_.LastBefore(scene.point);
  const Stopwatch watch;
  Outcome outcome;
  for (int round = 0; round < kMinRecheckRounds ||
                      (round < kMaxRecheckRounds && watch.elapsed() < kTimeForRechecks);
       ++round) {
    // Each further hang would take the whole timeout.
    if (!outcome.timed_out) outcome = RunAgain(scene);
    // --observe compares with these two.
    RunAgain(SceneOfPromise(SeesPromises() ? 0 : last + round % 2));
  }
  return Printable(outcome.output, kMaxBytesPrinted) + Printable(outcome.errors, kMaxBytesPrinted);
}

bool Judge::Rejects(const Scene& scene) {
  std::optional<Job> job = JobFor(history_.LastBefore(scene.point));
  if (job) job->timeout = std::min(job->timeout, clerk_.ample_time());
  const Outcome outcome =
      job ? clerk_.RunOnce(scene.image, *job, /*on_plain_copy=*/false) : Outcome();
  return !outcome.succeeded() || !Passes(scene, outcome);
}

JudgeMessage Judge::MessageOf(const Scene& scene, const Outcome& outcome) {
  if (!data_words_) {
    AddWords(history_.Lines(history_.last()), data_words_.emplace());
    for (const size_t promise : {size_t{0}, history_.last() + 1})
      AddNames(history_.AtPromise(promise), *data_words_);
  }
  AddNames(scene.image, *data_words_);
  std::string usual;
  for (const size_t promise : {size_t{0}, history_.LastBefore(scene.point)}) {
    const Scene passing = SceneOfPromise(promise);
    Job job = JobFor(promise).value();
    job.remembers_text = true;
    const Outcome printed = clerk_.Run(faults::Mix(KeyOf(passing), 1), passing.image, job);
    if (printed.succeeded()) usual += printed.output + '\n' + printed.errors + '\n';
  }
  // What --observe prints is data, and no message.
  Outcome said = outcome;
  if (!SeesPromises() && !said.errors.empty()) said.output.clear();
  return {said, usual, *data_words_};
}

std::string Judge::PartialAdvice() {
  return "either a change is not atomic, or several commits share one promise (then print a line "
         "after each commit)";
}

Ruling Judge::Rule(const Scene& scene) {
  const Outcome outcome = Run(scene);
  if (outcome.timed_out) {
    const std::string seen = Describe(outcome, scenario_.judge_timeout());
    return {
        .failure = Failure{kHang, "", "after a crash, the judge " + seen, "the judge ends", seen},
        .rejected = true};
  }
  if (outcome.succeeded() && Passes(scene, outcome)) return {};
  Ruling ruling{.rejected = true};
  if (scene.lied) {
    ruling.failure = Breakdown(outcome, scenario_.judge_timeout());
    ruling.verdict = !outcome.succeeded()                    ? Verdict::kRefused
                     : Explain(scene, outcome).kind == kLost ? Verdict::kLostSuffix
                                                             : Verdict::kSilentlyWrong;
    return ruling;
  }
  Failure failure = Explain(scene, outcome);
  if ((failure.kind == kLost && scenario_.allow_loss) ||
      (failure.kind == kPartial && scenario_.allow_partial))
    return ruling;
  // Only --check is told the promises themselves. The other judges take the files of their moments.
  const size_t last = history_.LastBefore(scene.point);
  ruling.in_doubt =
      scenario_.check.empty() && (history_.IsOverlapped(last) || history_.IsOverlapped(last + 1));
  if (!ruling.in_doubt) ruling.failure = std::move(failure);
  return ruling;
}

std::unique_ptr<Judge> MakeJudge(const Scenario& scenario, History& history, Clerk& clerk) {
  if (scenario.check.empty() && scenario.observe.empty())
    return MakeFileJudge(scenario, history, clerk);
  const faults::Image start = history.At(0);
  const faults::Image end = history.At(history.MomentOf(history.last() + 1));
  clerk.Prepare({&start, &end}, history.HasUserAttributes());
  return (scenario.check.empty() ? MakeObserveJudge : MakeCheckJudge)(scenario, history, clerk);
}

}  // namespace unplug::fuzz
