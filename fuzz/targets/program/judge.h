// Decides whether a crash state of a recorded program keeps its promises.
#pragma once

#include "faults/scheduler.h"
#include "fuzz/core/target.h"
#include "fuzz/targets/program/clerk.h"
#include "fuzz/targets/program/history.h"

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
  std::optional<faults::Failure> failure;  // with no cause yet
  Verdict verdict = Verdict::kWhole;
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

  // Tries it on states with no crash. Throws UselessJudge, or warns that it is weak.
  virtual void Vet(const Monitor& monitor) = 0;
  // The first of those tries alone.
  void TryOnStart();

  // Scenes with one key take one run of the command.
  uint64_t KeyOf(const Scene& scene) const;
  // Starts the command, if there is one, so that Rule finds it done.
  void Submit(const Scene& scene);
  Ruling Rule(const Scene& scene);
  // Asks the clerk for all that decides whether the scene passes.
  void Repeat(const Scene& scene);

 protected:
  // Whether the command is told of the promises so far.
  virtual bool SeesPromises() const = 0;
  virtual std::optional<Job> JobFor(size_t promise) const = 0;
  // The outcome is a blank success if there is no command.
  virtual std::optional<faults::Failure> Examine(const Scene& scene, const Outcome& outcome) = 0;

  Scene SceneAt(faults::Sequence moment) { return {history_.At(moment), moment, moment}; }
  Scene SceneOfPromise(size_t promise) {
    return {history_.AtPromise(promise), history_.MomentOf(promise), history_.MomentOf(promise)};
  }
  // With nothing in it, at the end of the recording.
  Scene EmptyScene();
  Outcome Run(const Scene& scene);
  // Throws UselessJudge if the command fails, unless an injected error can explain that.
  Outcome RunWithNoCrash(size_t promise);
  // Words that say what may be wrong with a program whose state is `partial`.
  static std::string PartialAdvice();

  const Scenario& scenario() const { return scenario_; }
  History& history() const { return history_; }
  Clerk& clerk() const { return clerk_; }

 private:
  const Scenario& scenario_;
  History& history_;
  Clerk& clerk_;
};

// The one that the scenario asks for.
std::unique_ptr<Judge> MakeJudge(const Scenario& scenario, History& history, Clerk& clerk);

std::unique_ptr<Judge> MakeCheckJudge(const Scenario& scenario, History& history, Clerk& clerk);
std::unique_ptr<Judge> MakeObserveJudge(const Scenario& scenario, History& history, Clerk& clerk);
std::unique_ptr<Judge> MakeFileJudge(const Scenario& scenario, History& history, Clerk& clerk);

}  // namespace unplug::fuzz
