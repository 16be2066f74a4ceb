#include "fuzz/targets/engine/standby_trial.h"

#include <algorithm>

#include "faults/model/explorer.h"
#include "fuzz/search/injections.h"
#include "fuzz/search/simulated_trial.h"
#include "fuzz/search/trace.h"
#include "fuzz/workload/mistakes.h"
#include "fuzz/workload/tables.h"
#include "oracle/recovery_check.h"

namespace unplug::fuzz {
namespace {

using engine::ErrorCode;
using oracle::Violation;

constexpr int kMaxEpisodes = 6;
constexpr int kMaxReadsPerLife = 32;  // for each reader
constexpr uint64_t kPollUs = 3000;
constexpr uint32_t kMinBuffers = 8;
constexpr uint64_t kPromotionOdds = 4;

format::Control ControlOf(const faults::Disk& disk) {
  return oracle::ReadControl(disk.cache().FindFile(format::kControlFile)).value();
}

}  // namespace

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

  void Run() {
    for (int number = 1;
         number <= kMaxEpisodes && !finished_ && !primary_.context.database.stopped(); ++number) {
      const uint64_t messages =
          number == kMaxEpisodes ? UINT64_MAX : random_.Between(1, random_.Between(1, 200));
      faults::Disk disk(scheduler_, trial_.disk_, DrawErrors());
      const bool seeds = disk.cache().FindFile(format::kControlFile) == nullptr;
      is_copy_ = !seeds && number < kMaxEpisodes && random_.OneIn(kPromotionOdds);
      BeginEpisode(disk);
      if (is_copy_) {
        PromoteCopy(disk, messages);
        continue;
      }
      seeds ? Seed(disk) : Serve(disk, messages);
      episode_->journal = disk.journal();
      trial_.GoOnFrom(*episode_, disk.journal().next_sequence());
      // Also for no reason, so that seeds are taken in the midst of work.
      if (std::exchange(too_far_behind_, false) ||
          (!seeds && !finished_ && number < kMaxEpisodes - 1 && random_.OneIn(8))) {
        Say("the standby starts anew, on an empty disk");
        trial_.disk_ = faults::DiskState(*trial_.run_.profile);
      } else if (!seeds || random_.OneIn(4)) {
        OfferCrash(disk);
      }
    }
  }

 private:
  void Say(const std::string& words) const { fuzz::Say(primary_.context.trace, scheduler_, words); }
  faults::Disk& primary_disk() const { return primary_.context.machine.disk; }

  // Now and then returns the life's own errors, sooner, since an episode is shorter than a life.
  std::vector<faults::Injection> DrawErrors() {
    std::vector<faults::Injection> errors;
    for (faults::Injection error : life_.injections) {
      error.first = static_cast<uint32_t>(random_.Between(0, error.first / 2));
      if (CanBeRecorded(error) && random_.OneIn(2)) errors.push_back(error);
    }
    return errors;
  }

  // A promoted standby can follow no more. So it is a copy that is promoted while it receives, and
  // the standby itself goes on from where this episode began.
  void PromoteCopy(faults::Disk& disk, uint64_t messages) {
    Say("copy the standby, to promote the copy");
    const faults::DiskState start = trial_.disk_;
    const size_t shown = trial_.shown_;
    Serve(disk, messages);
    if (!episode_->journal) episode_->journal = disk.journal();
    OfferCrash(disk);
    trial_.disk_ = start;
    trial_.shown_ = shown;
    finished_ = too_far_behind_ = false;
  }

  void BeginEpisode(faults::Disk& disk) {
    episode_ = std::make_shared<Episode>();
    episode_->shown.emplace_back(0, trial_.shown_);
    const auto note = [this, &disk] {
      if (is_copy_) return;
      trial_.moments_.push_back(
          {primary_disk().journal().next_sequence(), episode_, disk.journal().next_sequence()});
    };
    note();
    disk.Listen([this, note, &disk](const faults::EntryPtr& entry, const auto&) {
      note();
      if (!primary_.context.trace) return;
      TraceEvent line = EventFor(*entry, disk.cache(), scheduler_);
      Say("on the standby's disk: " + line.text);
    });
  }

  void Seed(faults::Disk& disk) {
    Say("seed the standby");
    SimEnv env(scheduler_, disk, env_options_(random_.Next()));
    try {
      engine::SeedWriter writer(env);
      primary_.context.database.SendSeed(writer);
    } catch (const engine::Error& error) {
      CheckExpected(error, disk.has_failed_a_call() ? disk : primary_disk());
    }
  }

  void Serve(faults::Disk& disk, uint64_t messages) {
    Say("start the standby");
    WatchedEnv watched(scheduler_, disk, trial_.options_, env_options_(random_.Next()));
    try {
      engine::DatabaseOptions options = trial_.options_;
      // Or its readers would keep every page in memory, and replay would never have to fetch one.
      if (!random_.OneIn(4)) options.buffers = kMinBuffers;
      engine::Database standby(watched.env(), options);
      ServeReaders(standby, disk, messages);
      if (!standby.stopped())
        standby.standby() == nullptr ? WorkAsPrimary(standby, disk) : EndAsStandby(standby);
    } catch (const engine::Error& error) {
      if (!disk.has_failed_a_call())
        throw Violation("recovery-failed", "the standby cannot start and go on: {}", error.what());
      CheckExpected(error, disk);
    }
    watched.CheckEnd();
  }

  // Follows the primary, beside two readers and the task that promotes a copy.
  void ServeReaders(engine::Database& standby, faults::Disk& disk, uint64_t messages) {
    bool ending = false;
    const void* const stalls = scheduler_.StallsOf(scheduler_.current());
    const auto spawn = [&](const char* name, const auto& work) {
      return standby.env().Spawn(name, [this, work] { Watch(scheduler_, work); });
    };
    const auto steady_reader = spawn("standby reader 1", [&] {
      for (; !ending && reads_ < kMaxReadsPerLife; ++reads_) {
        // Most reads are spent beside replay, since they can go wrong only there.
        if (!beside_replay_ || random_.OneIn(4)) scheduler_.Wait(&reads_, kPollUs * 100);
        Read(standby, disk, trial_.shown_, /*slowly=*/random_.OneIn(3));
      }
    });
    // This one acts once in each stall of replay, and so meets whatever is half done then.
    const auto lurking_reader = spawn("standby reader 2", [&] {
      while (!ending && reads_in_stalls_ < kMaxReadsPerLife) {
        scheduler_.Wait(stalls);
        if (!replaying_) continue;
        ++reads_in_stalls_;
        random_.OneIn(16) ? RestartPoint(standby, disk)
                          : Read(standby, disk, trial_.shown_, /*slowly=*/false);
      }
    });
    const auto promoter = spawn("standby promoter", [&] {
      if (!is_copy_) return;
      // As replay begins, or in one of its stalls.
      while (!ending && (!replaying_ || random_.OneIn(2)))
        scheduler_.Wait(random_.OneIn(2) ? stalls : &reads_);
      Promote(standby, disk);
    });
    Watch(scheduler_, [&] { Follow(standby, disk, messages); });
    ending = true;
    scheduler_.WakeAll(&reads_);
    scheduler_.WakeAll(stalls);
  }

  void EndAsStandby(engine::Database& standby) {
    if (random_.OneIn(4)) {
      engine::Session session(standby);
      ExpectRefusal(DrawWriteOnStandby(session, random_));
    }
    if (random_.OneIn(4)) standby.Close();
  }

  // Two tasks ask at once, beside a third that takes a restart point. Only one may succeed.
  void Promote(engine::Database& standby, const faults::Disk& disk) {
    int promotions = 0;
    const auto ask = [&] {
      try {
        Say("promote the standby");
        standby.Promote();
        if (++promotions > 1) throw Violation("assertion", "a standby was promoted twice");
      } catch (const engine::Error& error) {
        if (error.code() != ErrorCode::kWrongState || standby.standby() != nullptr)
          CheckExpected(error, disk);
      }
    };
    const auto rival = standby.env().Spawn("standby promoter 2", [&] {
      Watch(scheduler_, [&] { random_.OneIn(2) ? ask() : RestartPoint(standby, disk); });
    });
    ask();
  }

  // Checks that a promoted copy has all that it had shown, and keeps new work through a kill.
  void WorkAsPrimary(engine::Database& promoted, const faults::Disk& disk) {
    // The crashes of this episode are those of the promotion.
    episode_->journal = disk.journal();
    oracle::Contents expected = [&] {
      engine::Session session(promoted);
      const oracle::Contents contents = ScanAll(session);
      Place(contents, trial_.shown_, "a standby that was promoted while it received");
      return DoNewWork(session, contents);
    }();
    if (const uint64_t ending = random_.Below(3); ending > 0) {
      const format::Lsn redo = ControlOf(disk).redo;
      ending == 1 ? promoted.Checkpoint() : promoted.Close();
      if (ControlOf(disk).redo == redo)
        throw Violation("assertion", "a promoted standby skips a checkpoint");
    }
    if (ControlOf(disk).shut_down == 0) TakeUnloggedRows(expected);
    faults::DiskState killed = disk.journal().start();
    disk.journal().Advance(killed, disk.journal().next_sequence());
    const std::optional<faults::Failure> failure =
        Reopen(killed, [&](engine::Session&, const oracle::Contents& found) {
          if (oracle::Digest(found) != oracle::Digest(expected))
            throw Violation("lost-commit", "its first commit does not survive a kill");
        });
    if (failure) scheduler_.Fail(*failure);
  }

  void Follow(engine::Database& standby, faults::Disk& disk, uint64_t messages) {
    std::unique_ptr<engine::WalSender> link;
    has_ended_ = false;
    for (; messages > 0 && !finished_ && !has_ended_ && standby.standby() != nullptr &&
           !primary_.context.database.stopped();
         --messages) {
      engine::Standby& receiver = *standby.standby();
      const bool was_done = primary_.done;
      const size_t promised = primary_.history.PromisedPrefix();
      format::ByteBuffer bytes;
      try {
        if (!link)
          link = primary_.context.database.StartSending(standby.lineage(), receiver.received());
        bytes = link->Next(
            was_done ? UINT32_MAX : random_.Pick(std::array{200U, 5000U, 40'000U, 1U << 20}),
            kPollUs);
      } catch (const engine::Error& error) {
        too_far_behind_ = error.code() == ErrorCode::kWalGone;
        if (too_far_behind_) return CheckIsTooFarBehind(receiver.received());
        CheckExpected(error, primary_disk());
        link.reset();
        continue;
      }
      if (random_.OneIn(4)) scheduler_.Wait(this, random_.Between(1, kPollUs));
      if (!was_done && random_.OneIn(12)) {
        Say("the link to the standby drops");
        link.reset();
        scheduler_.Wait(this, random_.Between(1, 5 * kPollUs));
      } else if (Receive(standby, receiver, disk, bytes) && was_done && bytes.empty()) {
        finished_ = true;
        Read(standby, disk, promised, /*slowly=*/false);
      }
    }
  }

  void CheckIsTooFarBehind(format::Lsn wanted) const {
    const format::Control control = ControlOf(primary_disk());
    if (wanted + trial_.options_.wal_keep_bytes >= control.redo)
      throw Violation("assertion", "the primary has given up WAL that it is to keep");
  }

  bool Receive(engine::Database& standby, engine::Standby& receiver, const faults::Disk& disk,
               format::Bytes bytes) {
    try {
      // The more there is to replay, the more a reader can meet.
      beside_replay_ = !bytes.empty() && random_.Below(format::kPageBytes) < bytes.size() + 1024;
      if (beside_replay_) scheduler_.WakeAll(&reads_);
      replaying_ = !bytes.empty();
      const uint64_t first_step = scheduler_.steps();
      receiver.Receive(bytes);
      // With few buffers, a long log takes more steps than a whole life may. That is no hang.
      if (!bytes.empty()) scheduler_.Allow(scheduler_.steps() - first_step);
      beside_replay_ = replaying_ = false;
    } catch (const engine::Error& error) {
      // As in the server, only these two errors pass.
      has_ended_ = error.code() != ErrorCode::kNoBuffer && error.code() != ErrorCode::kDiskFull;
      if (error.code() != ErrorCode::kWrongState || !receiver.promoted())
        CheckExpected(error, disk);
      return false;
    }
    if (random_.OneIn(24)) RestartPoint(standby, disk);
    return true;
  }

  static void RestartPoint(engine::Database& standby, const faults::Disk& disk) {
    try {
      standby.Checkpoint();
    } catch (const engine::Error& error) {
      CheckExpected(error, disk);
    }
  }

  // Returns where these rows stand in the history, from `least` on.
  size_t Place(const oracle::Contents& contents, size_t least, const char* who) const {
    const oracle::CommitHistory& history = primary_.history;
    const std::optional<size_t> place = history.FindPrefix(contents, least);
    if (!place) {
      const Violation violation =
          history.FindPrefix(contents, 0)
              ? Violation("lost-commit",
                          "{} lacks a commit that the standby had shown, or had caught up with",
                          who)
              : Violation("snapshot", "{} sees rows that no prefix of the commits leaves", who);
      throw violation.Comparing("", oracle::Describe(contents, history.sent()));
    }
    return *place;
  }

  // The primary may never lose so many commits now.
  void NoteShown(size_t place) {
    if (place > primary_.history.PromisedPrefix())
      primary_.history.PromisePrefix(place, primary_disk().Promise("what the standby has shown"));
  }

  // It must see at least `least` commits, unless it is cancelled.
  void Read(engine::Database& standby, faults::Disk& disk, size_t least, bool slowly) {
    try {
      engine::Session session(standby);
      const oracle::Contents contents = ScanAll(session, [&] {
        if (slowly && random_.OneIn(8)) scheduler_.Wait(this, random_.Between(1, kPollUs));
      });
      const size_t place = Place(contents, least, "a reader on the standby");
      NoteShown(place);
      if (place <= trial_.shown_) return;
      trial_.shown_ = place;
      episode_->shown.emplace_back(disk.journal().next_sequence() + 1, place);
      disk.Promise("what it has shown will stay");
    } catch (const engine::Error& error) {
      if (error.code() != ErrorCode::kRedoConflict) CheckExpected(error, disk);
    }
  }

  // Lets the search crash the episode's disk, and goes on from the state that it chooses.
  void OfferCrash(const faults::Disk& disk) try {
    const auto recording =
        std::make_shared<Recording>(RecordingOf({std::shared_ptr<void>(), &disk}, scheduler_));
    // The chain of a later finding outlives the disk, so it needs copies.
    recording->journal = {episode_, &*episode_->journal};
    recording->end = std::make_shared<faults::Image>(disk.cache());
    recording->judge = {std::shared_ptr<void>(), static_cast<Judge*>(this)};
    recording->disk_name = "standby";
    const std::optional<LifeStart> next = trial_.context_.crash_other_disk(recording);
    *recording = {
        .journal = recording->journal, .end = recording->end, .disk_name = recording->disk_name};
    if (!next) return;
    trial_.disk_ = next->disk;
    trial_.shown_ = episode_->ShownBefore(next->disk.next_sequence());
    if (next->memory.has_value()) NoteShown(std::any_cast<size_t>(next->memory));
  } catch (const faults::Cancelled&) {
    scheduler_.Fail({"standby", "", "a crash state of the standby has failed"});
    throw;
  }

  // Promotes a copy of the crashed standby. Its memory is how many commits that has.
  CheckResult Check(const CheckedState& state) override {
    CheckResult result;
    if (state.disk.Cached().FindFile(format::kControlFile) == nullptr) return result;
    result.failure =
        Reopen(state.disk, [&](engine::Session& session, const oracle::Contents& contents) {
          DoNewWork(session, contents);
          result.memory = Place(contents, episode_->ShownBefore(state.point), "it");
        });
    if (const TraceSink& trace = primary_.context.trace; trace && result.failure)
      trace(EventFor(*result.failure, 0, "standby"));
    return result;
  }

  // Opens a copy of the disk as a primary, checks its pages, and gives its rows to `check`.
  std::optional<faults::Failure> Reopen(
      const faults::DiskState& disk,
      const std::function<void(engine::Session&, const oracle::Contents&)>& check) const {
    faults::Machine machine(trial_.context_.fibers, disk);
    const faults::Image crashed = machine.disk.cache();
    const auto promote = [&] {
      try {
        SimEnv env(machine, env_options_(disk.next_sequence()));
        engine::Database database(env, trial_.options_);
        if (database.standby() != nullptr) database.Promote();
        const oracle::Recovered replayed = oracle::CheckRecovery(crashed, machine.disk.cache());
        engine::Session session(database);
        const oracle::Contents contents = ScanAll(session);
        oracle::CheckScans(replayed, contents);
        check(session, contents);
      } catch (const engine::Error& error) {
        throw Violation("recovery-failed", "a standby cannot be promoted and go on: {}",
                        error.what());
      }
    };
    std::optional<faults::Failure> failure =
        machine.scheduler.Run([&] { Watch(machine.scheduler, promote); });
    if (failure) failure->message = "on a promoted standby: " + failure->message;
    return failure;
  }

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

StandbyTrial::StandbyTrial(const Run& run, const TrialContext& context,
                           engine::DatabaseOptions options)
    : run_(run), context_(context), options_(std::move(options)), disk_(*run.profile) {
  options_.background_work = false;
  options_.buffers = std::max(options_.buffers, kMinBuffers);
}

size_t StandbyTrial::Episode::ShownBefore(faults::Sequence point) const {
  return std::prev(std::ranges::partition_point(
                       shown, [&](const auto& entry) { return entry.first <= point; }))
      ->second;
}

void StandbyTrial::GoOnFrom(const Episode& episode, faults::Sequence point) {
  disk_ = episode.journal->start();
  episode.journal->Advance(disk_, point);
  shown_ = episode.ShownBefore(point);
}

void StandbyTrial::Rewind(faults::Sequence point) {
  if (moments_.empty()) return;
  const auto later = std::ranges::upper_bound(moments_, point, {}, &Moment::primary_point);
  const Moment& moment = later == moments_.begin() ? *later : *std::prev(later);
  GoOnFrom(*moment.episode, moment.point);
  moments_.clear();
}

void StandbyTrial::RunBeside(const Primary& primary, const Life& life,
                             const EnvOptions& env_options) {
  StandbyLife(*this, primary, life, env_options).Run();
}

}  // namespace unplug::fuzz
