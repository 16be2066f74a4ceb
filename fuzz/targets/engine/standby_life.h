// What the standby does beside one life of its primary.
#pragma once

#include "fuzz/search/simulated_trial.h"
#include "fuzz/search/trace.h"
#include "fuzz/targets/engine/standby_trial.h"
#include "oracle/recovery_check.h"

namespace unplug::fuzz {

class StandbyTrial::StandbyLife final : private Judge {
 public:
  StandbyLife(StandbyTrial& trial, const Primary& primary, const Life& life,
              const EnvOptions& env_options)
      : trial_(trial),
        primary_(primary),
        scheduler_(primary.context.machine.scheduler),
        env_options_(env_options),
        life_(life),
        random_(life.seed) {}

  void Run();

 private:
  void Say(const std::string& words) const { fuzz::Say(primary_.context.trace, scheduler_, words); }
  faults::Disk& primary_disk() const { return primary_.context.machine.disk; }
  static format::Control ControlOf(const faults::Disk& disk) {
    return oracle::ReadControl(disk.cache().FindFile(format::kControlFile)).value();
  }

  // The episodes, in standby_trial.cc.
  // Now and then returns the life's own errors, sooner, since an episode is shorter than a life.
  std::vector<faults::Injection> DrawErrors();
  void BeginEpisode(faults::Disk& disk);
  void Seed(faults::Disk& disk);
  void Serve(faults::Disk& disk, uint64_t messages);
  void EndAsStandby(engine::Database& standby);

  // Following the primary, and reading beside that, in standby_following.cc.
  // Follows the primary, beside two readers and the task that promotes a copy.
  void ServeReaders(engine::Database& standby, faults::Disk& disk, uint64_t messages);
  void Follow(engine::Database& standby, faults::Disk& disk, uint64_t messages);
  void CheckIsTooFarBehind(format::Lsn wanted) const;
  bool Receive(engine::Database& standby, engine::Standby& receiver, const faults::Disk& disk,
               format::Bytes bytes);
  static void RestartPoint(engine::Database& standby, const faults::Disk& disk);
  // Returns where these rows stand in the history, from `least` on.
  size_t Place(const oracle::Contents& contents, size_t least, const char* who) const;
  // Notes that the standby has shown so many commits, which the primary may now never lose.
  void NoteShown(size_t place);
  // Scans all tables on the standby. The scan must see at least `least` commits, unless it is
  // cancelled.
  void Read(engine::Database& standby, faults::Disk& disk, size_t least, bool slowly);

  // Promotions, live and after a crash, in standby_promotion.cc.
  // A promoted standby can follow no more. So it is a copy that is promoted while it receives, and
  // the standby itself goes on from where this episode began.
  void PromoteCopy(faults::Disk& disk, uint64_t messages);
  // Two tasks ask at once, beside a third that takes a restart point. Only one may succeed.
  void Promote(engine::Database& standby, const faults::Disk& disk);
  // Checks that a promoted copy has all that it had shown, and keeps new work through a kill.
  void WorkAsPrimary(engine::Database& promoted, const faults::Disk& disk);
  // Lets the search crash the episode's disk, and goes on from the state that it chooses.
  void OfferCrash(const faults::Disk& disk);
  // Promotes a copy of the crashed standby. Its memory is how many commits that has.
  CheckResult Check(const CheckedState& state) override;
  // Opens a copy of the disk as a primary, checks its pages, and gives its rows to `check`.
  std::optional<faults::Failure> Reopen(
      const faults::DiskState& disk,
      const std::function<void(engine::Session&, const oracle::Contents&)>& check) const;

  StandbyTrial& trial_;
  const Primary& primary_;
  faults::Scheduler& scheduler_;
  const EnvOptions& env_options_;
  const Life& life_;
  faults::Random random_;
  std::shared_ptr<Episode> episode_;
  int reads_ = 0;
  int reads_in_stalls_ = 0;
  bool is_copy_ = false;  // of the standby, which this episode promotes
  bool replaying_ = false;
  bool beside_replay_ = false;  // the steady reader is to read now
  bool has_ended_ = false;      // this episode, by an error or a promotion
  bool too_far_behind_ = false;
  bool finished_ = false;  // it has all that the primary will ever send
};

}  // namespace unplug::fuzz
