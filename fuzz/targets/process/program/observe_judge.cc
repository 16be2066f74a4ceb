// The judge of --observe: a command must print what it does with no crash.
#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {
namespace {

using faults::Failure;
using faults::Sequence;

// The line in which the byte at this offset lies.
std::string LineAt(std::string_view text, size_t offset) {
  constexpr size_t kMaxBytes = 160;
  const size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  if (start >= text.size()) return start == 0 ? "no output" : "no more lines";
  return fmt::format("\"{}\"",
                     Printable(text.substr(start, text.find('\n', start) - start), kMaxBytes));
}

class ObserveJudge final : public ProgramJudge {
 public:
  using ProgramJudge::ProgramJudge;

  void TryWithNoCrash() override {
    const size_t last = promises().last();
    const uint64_t at_end = RunWithNoCrash(last).output_hash;
    TryOnStart();
    for (const size_t promise : {size_t{0}, last}) RunAgain(StateOfPromise(promise));
    size_t promise = 0;
    while (promise < last && RunWithNoCrash(promise).output_hash == at_end) ++promise;
    if (promise == last) {
      throw UselessJudge(
          "weak judge: --observe prints the same at every promise, so it cannot see what the "
          "command changes; make it print the data, or use --check");
    }
  }

 private:
  bool SeesPromises() const override { return false; }

  std::optional<Job> JobFor(size_t /*promise*/) const override {
    Job job = JobAfterRecovery(scenario(), scenario().observe);
    job.output_matters = true;
    return job;
  }

  // Whether the command prints this at any of these moments.
  bool Match(const JobResult& result, const std::vector<Sequence>& moments) {
    const auto submit = [&](Sequence moment) {
      if (keys_.contains(moment) && pool().Knows(keys_[moment])) return;
      const JudgedFiles state = StateAt(moment);
      keys_[moment] = KeyOfFiles(state);
      SubmitFiles(state);
    };
    std::ranges::for_each(moments, submit);
    return std::ranges::any_of(moments, [&](Sequence moment) {
      // The pool may have forgotten it since.
      submit(moment);
      const JobResult& then = pool().Await(keys_[moment]);
      return then.succeeded() && then.output_hash == result.output_hash;
    });
  }

  bool Passes(const JudgedFiles& state, const JobResult& result) override {
    const size_t last = promises().LastBefore(state.point);
    return result.output_hash == RunWithNoCrash(last).output_hash ||
           result.output_hash == RunWithNoCrash(last + 1).output_hash;
  }

  Failure Explain(const JudgedFiles& state, const JobResult& result) override {
    const size_t last = promises().LastBefore(state.point);
    const JobResult promised = RunWithNoCrash(last);
    const std::string name = promises().NameOf(last);
    if (!result.succeeded()) {
      const JudgeMessage message = MessageOf(state, result);
      return {kCorrupt, message.symptom, "after a crash, --observe " + message.headline,
              "it succeeds, as at " + name, "it " + message.details};
    }
    const size_t offset =
        std::ranges::mismatch(promised.output, result.output).in1 - promised.output.begin();
    const size_t line =
        1 + std::ranges::count(std::string_view(result.output).substr(0, offset), '\n');
    Failure failure{
        kCorrupt, "", "after a crash, --observe prints what it never does without one",
        fmt::format("at line {}, {}, as at {}", line, LineAt(promised.output, offset), name),
        LineAt(result.output, offset)};
    if (promised.output == result.output) {
      failure.expected = "the output of " + name;
      failure.seen = "output that differs far from its start";
    }

    const Sequence from = promises().MomentOf(last);
    const std::array hints = {state.first_harm, state.point};
    if (Match(result, promises().Moments(from, promises().MomentOf(last + 1), false, hints))) {
      failure.kind = kPartial;
      failure.message = fmt::format("a crash can leave a state between {} and {}: {}", name,
                                    promises().NameOf(last + 1), PartialAdvice());
    } else if (Match(result, promises().Moments(0, from, true, hints)) ||
               Match(result, promises().Moments(0, from, false, hints))) {
      failure.kind = kLost;
      failure.message =
          fmt::format("a crash after {} can take the data back to an earlier moment", name);
    }
    return failure;
  }

  std::map<Sequence, uint64_t> keys_;  // of the states with no crash
};

}  // namespace

std::unique_ptr<ProgramJudge> MakeObserveJudge(const Scenario& scenario, PromiseLog& promises,
                                               JudgePool& pool) {
  return std::make_unique<ObserveJudge>(scenario, promises, pool);
}

}  // namespace unplug::fuzz
