// One run on the engine: its lives, and the judging of their crash states.
#pragma once

#include "fuzz/core/target.h"
#include "fuzz/targets/engine/client.h"
#include "fuzz/targets/engine/sim_env.h"
#include "fuzz/targets/engine/standby_trial.h"
#include "oracle/last_flush.h"
#include "oracle/recovery_check.h"

namespace unplug::fuzz {

// The one probe that the oracle sees and the engine cannot, since redo never reads such a page.
inline constexpr const char* kTornPageProbe = "torn-page-repaired-by-image";

class EngineTrial final : public Trial {
 public:
  // `bug` is only passed on to the engine. `user_file` may be null.
  EngineTrial(const Run& run, faults::FiberPool& fibers, const Narrator& narrator, engine::Bug bug,
              const UserFile* user_file);

  void Live(faults::Machine& machine, const Life& life) override;
  Verdict Judge(faults::Machine& machine, const Crash& crash) override;
  std::vector<uint32_t> OperationsAt(faults::Sequence point) const override;
  bool has_own_crashes() const override { return standby_ && standby_->has_crashed(); }
  void Count(Tally& tally) const override;

 private:
  // What a recovered state is held to: a history, up to a crash.
  struct Contract {
    std::shared_ptr<const oracle::History> history;
    faults::Sequence point = 0;
  };

  Contract ContractAt(faults::Sequence point) const;
  // `teller` is the scheduler by whose steps the story goes.
  SimEnv::Options EnvOptions(uint64_t seed, const faults::Scheduler& teller,
                             SimEnv::Options options = {});
  void RunClients(const Stage& stage, const Life& life);
  void EndLife(const Stage& stage, const Life& life);
  Verdict RecoverAndJudge(faults::Machine& machine, const Crash& crash);
  // For rows that the engine has returned from a disk that lied.
  Verdict JudgeAfterLie(const Crash& crash, const faults::Image& crashed,
                        oracle::Contents contents) const;
  // Kills the machine at `point`, recovers again, and returns the rows. The pages must then be as
  // the replay of `crashed` has them.
  oracle::Contents RecoverAgain(const faults::Machine& killed, faults::Sequence point,
                                const faults::Image& crashed);
  // The checks that are too slow for every state. `after` is `before` and the new work.
  void JudgeThoroughly(faults::Machine& machine, engine::Session& session,
                       const faults::Image& crashed, const oracle::Contents& before,
                       const oracle::Contents& after);

  faults::FiberPool& fibers_;
  const Narrator& narrator_;
  const engine::Bug bug_;
  const engine::DatabaseOptions options_;
  engine::DatabaseOptions quiet_options_;  // with no background tasks
  Supplies supplies_;
  const uint32_t first_tables_seed_;
  std::optional<StandbyTrial> standby_;
  ProbeCounts probes_{};
  uint64_t torn_pages_repaired_ = 0;
  oracle::PageMemo memo_;
  oracle::LastFlush last_flush_;

  Contract inherited_;                        // holds until this life has recovered
  std::shared_ptr<oracle::History> history_;  // of this life, once it has
  faults::Sequence recovered_at_ = 0;
};

}  // namespace unplug::fuzz
