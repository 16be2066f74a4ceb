#include "fuzz/targets/postgres/inquest.h"

#include <algorithm>

#include "faults/explorer.h"
#include "fuzz/core/plan_shrinker.h"
#include "fuzz/targets/engine/workload.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/postgres/table.h"
#include "fuzz/targets/postgres/write_up.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::CrashPlan;
using faults::CrashState;
using faults::DiskState;
using faults::Entry;
using faults::Fault;
using faults::Journal;

constexpr uint64_t kThoroughOdds = 32;
constexpr Seconds kLongestSimplifying{2};

// Of a table or an index, in any of its forks.
bool IsRelation(const std::string& path) { return path.starts_with("base/"); }

// The recorded journal, in which each sync's site names its kind of file, and the disk has dropped
// the syncs that the life says.
std::shared_ptr<const Journal> ForSearch(const Course& course, const Life& life) {
  const auto journal = std::make_shared<Journal>(course.recording.journal.start());
  faults::Injector injector(life.injections);
  for (const faults::EntryPtr& recorded : course.recording.journal.entries()) {
    Entry entry = *recorded;
    if (entry.kind == Entry::Kind::kSync) {
      const std::string& file = course.recording.end.Get(entry.inode).label;
      entry.text += " in " + file.substr(0, file.find('/'));
      if (injector.Next(faults::Call::kSync) == faults::Mishap::kDropped &&
          entry.outcome == faults::SyncOutcome::kDone)
        entry.outcome = faults::SyncOutcome::kDropped;
    }
    journal->Append(std::move(entry));
  }
  return journal;
}

// Spares the names, the WAL and the other data, each all at once. Few failures need all three.
void SpareByKind(const DiskState& before, CrashPlan& plan,
                 const std::function<bool(const CrashPlan&)>& still_fails) {
  const auto kind_of = [&](const faults::Deviation& deviation) {
    const Entry& entry = *FindPending(before, deviation.operation)->entry;
    return entry.changes_names()                                            ? 0
           : before.durable().Get(entry.inode).label.starts_with("pg_wal/") ? 1
                                                                            : 2;
  };
  for (const int kind : {2, 1, 0}) {
    CrashPlan simpler = plan;
    std::erase_if(simpler.deviations,
                  [&](const auto& deviation) { return kind_of(deviation) == kind; });
    AddForcedLosses(before, simpler);
    if (simpler.deviations.size() < plan.deviations.size() && still_fails(simpler))
      plan = std::move(simpler);
  }
}

class Inquest {
 public:
  Inquest(const Ground& ground, const Run& run, faults::FiberPool& fibers, const Monitor& monitor,
          RunResult& result)
      : run_(run),
        result_(result),
        site_(ground.installation, ground.scratch.path(), monitor),
        supplies_{ground, run.knobs, site_, rows_, fibers, result.tally},
        examiner_(ground.installation, ground.of_user, ground.scratch.path(), monitor),
        trouble_{ground, run} {}

  void Hold() {
    std::optional<Survivor> survivor = Survivor{DiskState(*run_.profile, supplies_.ground.fresh)};
    for (; trouble_.life < run_.lives.size() && survivor && !result_.finding; ++trouble_.life) {
      if (trouble_.life > 0) {
        trouble_.chain.push_back(survivor->crash);
        trouble_.earlier_script += survivor->script;
        Count(survivor->crash.plan.kind == CrashPlan::Kind::kPowerLoss ? kLifeAfterPowerLoss
                                                                       : kLifeAfterKill);
      }
      result_.tally.most_lives = trouble_.life + 1;
      survivor = Live(run_.lives[trouble_.life], *survivor);
    }
  }

 private:
  // A crash state that has passed, from which the next life starts.
  struct Survivor {
    DiskState disk;
    oracle::Contents contents;
    oracle::Ledger ledger;  // which holds until that life has recovered
    Link crash;
    std::string script;
  };

  void Count(const char* probe) { ++result_.tally.probes[probe]; }

  std::optional<Survivor> Live(const Life& life, const Survivor& start) {
    LifeRecorder recorder(supplies_, life, start.disk, start.contents);
    recovering_ = start.ledger;
    trouble_.injection.reset();
    const Course trunk = recorder.RecordTrunk();
    if (trunk.ready_at == faults::kNever && trouble_.life == 0)
      throw std::runtime_error("PostgreSQL does not start with a run's settings: " +
                               trunk.failure.value().seen);
    CountRareCalls(trunk.recording);
    std::optional<Survivor> next =
        Search(trunk, life,
               {run_.faults, life.crash_points, life.states_per_point, faults::kNever, life.aim});

    for (const faults::Injection& injection : recorder.injections()) {
      if (result_.finding) break;
      const std::optional<Course> branch = recorder.RecordBranch(injection);
      if (!branch) continue;
      const std::optional<faults::Strike>& strike = branch->recording.strike;
      faults::ExploreOptions options{run_.faults, strike && life.crash_points > 0 ? 3U : 0U, 2};
      // The cache may hold data whose sync has failed, and PostgreSQL relies on a restart to lose
      // that.
      options.faults.Remove(Fault::kKill);
      trouble_.injection = strike ? std::optional(injection) : std::nullopt;
      if (strike) {
        options.first_point = strike->next_entry;
        ++result_.tally.faults[std::string(NameOf(FaultOf(injection.call, injection.mishap)))];
      }
      Search(*branch, life, options);
    }
    return next;
  }

  void CountRareCalls(const faults::Recording& recording) {
    for (const faults::EntryPtr& entry : recording.journal.entries()) {
      const std::string& file = recording.end.Get(entry->inode).label;
      if (entry->kind == Entry::Kind::kResize && IsRelation(file) && entry->file_length_after > 0 &&
          entry->file_length_after < entry->file_length_before)
        Count(kTableTruncatedByVacuum);
      if (entry->kind == Entry::Kind::kRename && file.starts_with("pg_wal/") &&
          entry->removed.name.starts_with('0'))
        Count(kWalSegmentRecycled);
    }
  }

  std::optional<Survivor> Search(const Course& course, const Life& life,
                                 const faults::ExploreOptions& options) {
    if (course.failure) {
      result_.finding = WriteUp(trouble_, course, *course.failure,
                                {supplies_.ground.fresh, course.recording.end});
      return std::nullopt;
    }
    if (options.points == 0) return std::nullopt;
    const std::shared_ptr<const Journal> journal = ForSearch(course, life);
    faults::Random random(faults::Mix(life.seed, result_.tally.crash_states));
    std::optional<Survivor> next;
    uint64_t total_weight = 0;
    faults::Explore(
        *journal, options, random, [&](const CrashState& state, const DiskState& before) {
          const bool recovered = state.point() > course.ready_at;
          const Expectation expectation{
              recovered
                  ? course.minutes.ledger.Before(state.point(), Table::UnloggedNames(run_.knobs))
                  : recovering_,
              state.lied, random.OneIn(kThoroughOdds)};
          Examination examination = Judge(state, expectation, false);
          CountState(state, before, expectation, examination.verdict);
          if (!recovered && trouble_.life > 0) Count(kCrashDuringRecovery);
          const Link crash{journal, state.point(), state.plan, trouble_.life};
          if (examination.failure) {
            Report(course, crash, before, expectation, *examination.failure);
            return false;
          }
          // Late states keep most of the life's work.
          const uint64_t weight =
              state.lied ? 0 : 1 + state.point() - journal->start().next_sequence();
          total_weight += weight;
          if (weight > 0 && trouble_.life + 1 < run_.lives.size() &&
              random.Below(total_weight) < weight)
            next = {state.disk, std::move(examination.contents), expectation.ledger, crash,
                    course.minutes.Script(state.point()) + CrashRemark(state.plan)};
          return true;
        });
    return next;
  }

  Examination Judge(const CrashState& state, const Expectation& expectation, bool hasty) {
    return examiner_.Judge(state.disk.Cached(), run_.knobs.at(kTablesKnob), expectation,
                           rows_.sent(), hasty);
  }

  void CountState(const CrashState& state, const DiskState& before, const Expectation& expectation,
                  Verdict verdict) {
    Tally& tally = result_.tally;
    result_.digest = faults::Mix(result_.digest, state.hash);
    ++tally.crash_states;
    for (const Fault fault : faults::kFaults) {
      // A failed sync counts once, as its branch.
      if (state.faults.Has(fault) && fault != Fault::kFsyncError)
        ++tally.faults[std::string(NameOf(fault))];
    }
    if (state.lied) ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(verdict))];
    if (expectation.thorough) Count(kCatalogsChecked);
    if (run_.knobs.at("wal_consistency_checking") != 0) Count(kWalConsistencyChecked);
    if (std::ranges::count(expectation.ledger.commits(), faults::kNever,
                           &oracle::Commit::promised_at) > 0)
      Count(kCrashWithCommitInFlight);
    if (std::ranges::any_of(state.plan.deviations, [&](const faults::Deviation& deviation) {
          const faults::Inode file = FindPending(before, deviation.operation)->entry->inode;
          return deviation.is_torn() && IsRelation(before.durable().Get(file).label);
        }))
      Count(kTornTablePage);
  }

  void Report(const Course& course, Link crash, const DiskState& before, Expectation expectation,
              faults::Failure failure) {
    const Stopwatch watch;
    const auto still_fails = [&](const CrashPlan& simpler) {
      if (watch.elapsed() > kLongestSimplifying) return false;
      const CrashState state(before, simpler);
      if (state.lied != expectation.lied) return false;
      const std::optional<faults::Failure> alike = Judge(state, expectation, true).failure;
      if (!alike || IdOf(*alike) != IdOf(failure)) return false;
      failure = *alike;
      return true;
    };
    SpareByKind(before, crash.plan, still_fails);
    ShrinkPlan(before, crash.plan, Favour::kEarly, still_fails);
    const faults::Image state = faults::Crash(before, crash.plan).Cached();
    trouble_.chain.push_back(std::move(crash));
    NameFilesystems([&](const DiskState& other, const CrashPlan& plan) {
      const CrashState like(other, plan);
      if (like.lied != expectation.lied) return false;
      const std::optional<faults::Failure> alike = Judge(like, expectation, true).failure;
      return alike && IdOf(*alike) == IdOf(failure);
    });
    result_.finding =
        WriteUp(trouble_, course, failure,
                {supplies_.ground.fresh, state, std::move(expectation), rows_.sent()});
  }

  void NameFilesystems(const FailsAlike& fails_alike) {
    const auto is_possible = [&](const faults::Profile& profile) {
      return IsPossibleOn(profile, trouble_.chain, run_.faults, fails_alike);
    };
    ListFilesystems(*run_.profile, is_possible, trouble_.possible_on);
  }

  const Run& run_;
  RunResult& result_;
  Site site_;
  RowMaker rows_;
  LifeRecorder::Supplies supplies_;
  Examiner examiner_;
  Trouble trouble_;
  oracle::Ledger recovering_;
};

}  // namespace

void HoldInquest(const Ground& ground, const Run& run, faults::FiberPool& fibers,
                 const Monitor& monitor, RunResult& result) {
  Inquest(ground, run, fibers, monitor, result).Hold();
}

}  // namespace unplug::fuzz::postgres
