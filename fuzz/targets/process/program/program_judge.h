// Decides whether a crash state of a recorded program keeps its promises.
#pragma once

#include "faults/sim/scheduler.h"
#include "fuzz/search/judge.h"
#include "fuzz/search/target.h"
#include "fuzz/targets/process/judge_pool.h"
#include "fuzz/targets/process/program/judge_message.h"
#include "fuzz/targets/process/program/promise_log.h"
#include "fuzz/targets/process/program/scenario.h"

namespace unplug::fuzz {

// The kinds of finding, beside kPartial and kHang.
inline constexpr const char* kLost = "lost";
inline constexpr const char* kCorrupt = "corrupt";
inline constexpr const char* kCheckFailed = "check-failed";
inline constexpr const char* kRecoveryFailed = "recovery-failed";
inline constexpr const char* kSilentDamage = "silent-damage";

// In the case of a state on which a later life cannot work: the number of that life.
inline constexpr const char* kFailingLifeSetting = "failing-life";

// What a crash has left.
struct JudgedFiles {
  faults::Image image;
  faults::Sequence point = 0;
  faults::Sequence first_harm = 0;  // the earliest entry that is not whole, or else the point
  bool lied = false;
};

// The judge fails where there was no crash, or cannot tell states apart.
class UselessJudge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ProgramJudge;

// A crash that a later life starts from. It is the `memory` of each check.
struct EarlierCrash {
  std::shared_ptr<ProgramJudge> judge;
  faults::Sequence point = 0;
};

class ProgramJudge : public Judge {
 public:
  // Makes the judge of one recording. All arguments outlive it.
  ProgramJudge(const Scenario& scenario, PromiseLog& promises, JudgePool& pool)
      : scenario_(scenario), promises_(promises), pool_(pool) {}

  // Runs the command on the state. A failure's cause is only its symptom so far.
  CheckResult Check(const CheckedState& state) final;
  Traits traits() const final { return {.window = 2 * pool_.jobs(), .gives_symptoms = true}; }
  std::optional<uint64_t> KeyOf(const CheckedState& state) final {
    return KeyOfFiles(FilesOf(state));
  }
  void Submit(const CheckedState& state, const faults::DiskState& /*before*/,
              const faults::CrashPlan& /*plan*/) final {
    SubmitFiles(FilesOf(state));
  }
  // Runs the command on a failing state several times more, alone and on plain copies, in turn with
  // states that pass.
  std::string Recheck(const CheckedState& checked) final;
  bool SelfTest(const Monitor& monitor) final;
  void LimitTime(Seconds time) final { pool_.LimitTime(time); }
  std::shared_ptr<Judge> OfNextLife() final;
  void Save(const CheckedState* state, Case& saved) override;
  Demonstration Demonstrate(const CheckedState& state) final;

  // Tells it the life that it judges, which counts from one. `self` keeps its promises alive. Until
  // that life's first promise, a state also passes if it would have at the `earlier` crash.
  void Place(std::weak_ptr<ProgramJudge> self, size_t life, EarlierCrash earlier);
  // Throws UselessJudge if the command fails on the files of the end.
  void TryOnEnd() { RunWithNoCrash(promises_.last() + 1); }

  CheckResult CheckFiles(const JudgedFiles& state);
  // Tries the command on the files of the start. Throws UselessJudge if it fails there.
  void TryOnStart();
  // Whether it says no to a state that no crash has left. One on which it hangs takes little time.
  bool Rejects(const JudgedFiles& state);
  PromiseLog& promises() const { return promises_; }

 protected:
  // Tries the command on the files of the end and of the start, and throws UselessJudge if it fails
  // there. A failure at a promise in between is the program's: it promised too early.
  virtual void TryWithNoCrash() {
    TryOnEnd();
    TryOnStart();
  }
  // Whether the command is told of the promises so far.
  virtual bool SeesPromises() const = 0;
  virtual std::optional<Job> JobFor(size_t promise) const = 0;
  // Whether the state keeps its promises. For these two, the result is a blank success if there is
  // no command.
  virtual bool Passes(const JudgedFiles& state, const JobResult& result) = 0;
  // Says how a state that does not pass has failed.
  virtual faults::Failure Explain(const JudgedFiles& state, const JobResult& result) = 0;

  // Returns a job whose exit or output shows what is wrong with the state.
  virtual Job JobToShow(const JudgedFiles& /*state*/, size_t promise) {
    return JobFor(promise).value();
  }

  JudgedFiles StateAt(faults::Sequence moment) { return {promises_.At(moment), moment, moment}; }
  JudgedFiles StateOfPromise(size_t promise) {
    return {promises_.AtPromise(promise), promises_.MomentOf(promise), promises_.MomentOf(promise)};
  }
  // States with one key take one run of the command.
  virtual uint64_t KeyOfFiles(const JudgedFiles& state) const;
  // Starts the command, if there is one, so that its result is there when it is needed.
  void SubmitFiles(const JudgedFiles& state);
  JobResult Run(const JudgedFiles& state);
  // Runs it again, alone and on a plain copy. Throws UnreliableJudge if that changes the result.
  JobResult RunAgain(const JudgedFiles& state);
  // Runs the command on the files of a promise. Throws UselessJudge if the command fails, unless an
  // injected error can explain that.
  JobResult RunWithNoCrash(size_t promise);
  // Returns what the command has said of a state on which it failed.
  JudgeMessage MessageOf(const JudgedFiles& state, const JobResult& result);
  // Words that say what may be wrong with a program whose state is `partial`.
  static std::string PartialAdvice();

  const Scenario& scenario() const { return scenario_; }
  JudgePool& pool() const { return pool_; }

 private:
  static JudgedFiles FilesOf(const CheckedState& state) {
    return {state.disk.Cached(), state.point, state.first_harm, state.lied};
  }

  CheckResult CheckOnLyingDisk(const JudgedFiles& state, const JobResult& result);
  faults::Failure ExplainRecovery(const JudgedFiles& state, const JobResult& result);

  const Scenario& scenario_;
  PromiseLog& promises_;
  JudgePool& pool_;
  std::optional<DataWords> data_words_;
  std::weak_ptr<ProgramJudge> self_;
  size_t life_ = 1;
  EarlierCrash earlier_;
};

// Returns a job that runs the command after the scenario's recovery.
Job JobAfterRecovery(const Scenario& scenario, const std::string& command);
// Returns what is a finding even on a disk that lies: a memory fault, or a failed assertion.
std::optional<faults::Failure> Breakdown(const JobResult& result, Seconds timeout);

// Returns the judge that the scenario asks for.
std::unique_ptr<ProgramJudge> MakeJudge(const Scenario& scenario, PromiseLog& promises,
                                        JudgePool& pool);

std::unique_ptr<ProgramJudge> MakeCheckJudge(const Scenario& scenario, PromiseLog& promises,
                                             JudgePool& pool);
std::unique_ptr<ProgramJudge> MakeObserveJudge(const Scenario& scenario, PromiseLog& promises,
                                               JudgePool& pool);
std::unique_ptr<ProgramJudge> MakeFileJudge(const Scenario& scenario, PromiseLog& promises,
                                            JudgePool& pool);

// Returns one that passes a state if the life of this number can do its work on it.
std::unique_ptr<ProgramJudge> MakeRestartJudge(const Scenario& scenario, PromiseLog& promises,
                                               JudgePool& pool, size_t life);

}  // namespace unplug::fuzz
