// Decides whether a crash state of a recorded program keeps its promises.
#pragma once

#include "faults/scheduler.h"
#include "fuzz/core/target.h"
#include "fuzz/targets/program/clerk.h"
#include "fuzz/targets/program/history.h"
#include "fuzz/targets/program/judge_message.h"

namespace unplug::fuzz {

// The kinds of finding.
inline constexpr const char* kLost = "lost";
inline constexpr const char* kPartial = "partial";
inline constexpr const char* kCorrupt = "corrupt";
inline constexpr const char* kCheckFailed = "check-failed";
inline constexpr const char* kHang = "hang";

// What a crash has left.
struct Scene {
  faults::Image image;
  faults::Sequence point = 0;
  faults::Sequence first_harm = 0;  // the earliest entry that is not whole, or else the point
  bool lied = false;
};

struct Ruling {
  std::optional<faults::Failure> failure;  // whose cause is only its symptom so far
  Verdict verdict = Verdict::kWhole;
  bool rejected = false;  // the judge has said no, whether or not that is a failure
  // It would be a failure, but the files that it was compared with may not be the promised ones.
  bool in_doubt = false;
};

// The judge fails where there was no crash, or cannot tell states apart.
class UselessJudge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Judge {
 public:
  // All arguments outlive it.
  Judge(const Scenario& scenario, History& history, Clerk& clerk)
      : scenario_(scenario), history_(history), clerk_(clerk) {}
  virtual ~Judge() = default;

  // Tries it on the files of the start and of the end. Throws UselessJudge or Inconsistency.
  virtual void TryWithNoCrash() = 0;
  // The first of those tries alone.
  void TryOnStart();
  // Whether it says no to a state that no crash has left. One on which it hangs takes little time.
  bool Rejects(const Scene& scene);

  // Scenes with one key take one run of the command.
  uint64_t KeyOf(const Scene& scene) const;
  // Starts the command, if there is one, so that Rule finds it done.
  void Submit(const Scene& scene);
  Ruling Rule(const Scene& scene);
  // Runs the command on a failing scene several times more, alone and on plain copies, in turn with
  // states that pass. Returns all that it printed. Throws Inconsistency if any result changes.
  std::string Recheck(const Scene& scene);

 protected:
  // Whether the command is told of the promises so far.
  virtual bool SeesPromises() const = 0;
  virtual std::optional<Job> JobFor(size_t promise) const = 0;
  // For these two, the outcome is a blank success if there is no command.
  virtual bool Passes(const Scene& scene, const Outcome& outcome) = 0;
  // Says how a scene that does not pass has failed.
  virtual faults::Failure Explain(const Scene& scene, const Outcome& outcome) = 0;

  Scene SceneAt(faults::Sequence moment) { return {history_.At(moment), moment, moment}; }
  Scene SceneOfPromise(size_t promise) {
    return {history_.AtPromise(promise), history_.MomentOf(promise), history_.MomentOf(promise)};
  }
  Outcome Run(const Scene& scene);
  // Runs it again, alone and on a plain copy. Throws Inconsistency if that changes the result.
  Outcome RunAgain(const Scene& scene);
  // Throws UselessJudge if the command fails, unless an injected error can explain that.
  Outcome RunWithNoCrash(size_t promise);
  // What the command has said of a scene on which it failed.
  JudgeMessage MessageOf(const Scene& scene, const Outcome& outcome);
  // Words that say what may be wrong with a program whose state is `partial`.
  static std::string PartialAdvice();

  const Scenario& scenario() const { return scenario_; }
  History& history() const { return history_; }
  Clerk& clerk() const { return clerk_; }

 private:
  const Scenario& scenario_;
  History& history_;
  Clerk& clerk_;
  std::optional<DataWords> data_words_;
};

// The one that the scenario asks for.
std::unique_ptr<Judge> MakeJudge(const Scenario& scenario, History& history, Clerk& clerk);

std::unique_ptr<Judge> MakeCheckJudge(const Scenario& scenario, History& history, Clerk& clerk);
std::unique_ptr<Judge> MakeObserveJudge(const Scenario& scenario, History& history, Clerk& clerk);
std::unique_ptr<Judge> MakeFileJudge(const Scenario& scenario, History& history, Clerk& clerk);

}  // namespace unplug::fuzz
