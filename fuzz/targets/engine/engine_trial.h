// One run on the engine: its lives, and the judging of their crash states.
#pragma once

#include "fuzz/search/simulated_trial.h"
#include "fuzz/search/target.h"
#include "fuzz/targets/engine/client.h"
#include "fuzz/targets/engine/sim_env.h"
#include "fuzz/targets/engine/standby_trial.h"
#include "oracle/last_flush.h"
#include "oracle/recovery_check.h"

namespace unplug::fuzz {

// The one probe that the oracle sees and the engine cannot, since redo never reads such a page.
inline constexpr const char* kTornPageProbe = "torn-page-repaired-by-image";

class EngineTrial final : public SimulatedTrial {
 public:
  // Begins a run. `bug` is only passed on to the engine. `user_file` may be null.
  EngineTrial(const Run& run, const TrialContext& context, engine::Bug bug,
              const UserFile* user_file);

  void Live(faults::Machine& machine, const Life& life) override;
  Verdict CheckState(faults::Machine& machine, const CheckedState& crash) override;
  std::vector<uint32_t> OperationsAt(faults::Sequence point) const override;
  void Finish(RunResult& result) override;

 private:
  // What a recovered state is held to: a history, up to a crash.
  struct Contract {
    std::shared_ptr<const oracle::CommitHistory> history;
    faults::Sequence point = 0;
  };

  // A life, or the recovery of a crash state.
  enum class Stage : uint8_t { kFirstLife, kLaterLife, kAfterPowerLoss, kAfterKill, kAfterLie };

  // Tells a guided search which rare paths the stage has taken, and how often.
  void NoteProbesSince(const ProbeCounts& before, Stage stage) const;
  static bool WasShutDown(const faults::Image& disk);
  Contract ContractAt(faults::Sequence point) const;
  // Returns the options of the engine's environment. `clock` is the scheduler by whose steps the
  // story goes.
  SimEnv::Options EnvOptions(uint64_t seed, const faults::Scheduler& clock,
                             SimEnv::Options options = {});
  void RunClients(const LifeContext& context, const Life& life);
  void EndLife(const LifeContext& context, const Life& life);
  // Vacuums every page and takes a checkpoint, as the only client, and checks what that leaves.
  void VacuumAndCheck(engine::Session& session, const faults::Disk& disk);
  // Opens a state that the engine has refused as `unplug engine check` does, which goes on past
  // damage. That must end in good order, and find damage too.
  void CheckSalvage(const CheckedState& crash, const engine::Error& refusal);
  Verdict RecoverAndJudge(faults::Machine& machine, const CheckedState& crash);
  // Returns the verdict on rows that the engine has returned from a disk that lied.
  Verdict JudgeAfterLie(const CheckedState& crash, const faults::Image& crashed,
                        oracle::Contents contents) const;
  // Kills the machine at `point`, recovers again, and returns the rows. The pages must then be as
  // the replay of `crashed` has them.
  oracle::Contents RecoverAgain(const faults::Machine& killed, faults::Sequence point,
                                const faults::Image& crashed);
  void ExpectRows(const oracle::Contents& expected, const oracle::Contents& seen,
                  const oracle::Violation& otherwise) const;
  // These two are too slow for every state. The first kills the recovery, and then the new work.
  // `after` is `before` and that work.
  void RecoverTwiceMore(const faults::Machine& machine, const faults::Image& crashed,
                        const oracle::Contents& before, const oracle::Contents& after);
  // Recovers the state anew under the oracle's watches, and vacuums and fills its tables. A failure
  // goes to `clock`, the scheduler of its first recovery.
  void ExerciseCopy(faults::Scheduler& clock, const CheckedState& crash,
                    const oracle::Contents& contents);

  faults::FiberPool& fibers_;
  const TraceSink& trace_;
  const engine::Bug bug_;
  const engine::DatabaseOptions options_;
  engine::DatabaseOptions quiet_options_;  // with no background tasks
  RunState run_state_;
  const uint32_t first_tables_seed_;
  std::optional<StandbyTrial> standby_;
  ProbeCounts probes_{};
  uint64_t torn_pages_repaired_ = 0;
  oracle::PageMemo memo_;
  oracle::LastFlush last_flush_;

  Contract inherited_;                              // holds until this life has recovered
  std::shared_ptr<oracle::CommitHistory> history_;  // of this life, once it has
  faults::Sequence recovered_at_ = 0;
};

}  // namespace unplug::fuzz
