#include "fuzz/core/runner.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "faults/explorer.h"
#include "fuzz/core/case_file.h"
#include "fuzz/core/crash_chain.h"
#include "fuzz/core/plan_shrinker.h"

namespace unplug::fuzz {
namespace {

using faults::CrashPlan;
using faults::CrashState;
using faults::DiskState;
using faults::Failure;
using faults::Fault;
using faults::Journal;
using faults::kNever;
using faults::Machine;

constexpr const char* kCrashDuringRecovery = "crash-during-recovery";
constexpr const char* kLifeAfterPowerLoss = "life-after-power-loss";
constexpr const char* kLifeAfterKill = "life-after-kill";
constexpr const char* kLifeAfterFailedSync = "life-after-failed-fsync";

constexpr uint64_t kThoroughOdds = 16;
constexpr uint64_t kRecoveryCrashOdds = 16;
constexpr uint64_t kEarlyKillOdds = 3;
constexpr uint64_t kWeightOfEarlyKill = 1000;
constexpr int kSeedsPerProfile = 3;

faults::Sequence FirstPromise(const Journal& journal) {
  const auto end =
      std::ranges::find(journal.entries(), faults::Entry::Kind::kPromise, &faults::Entry::kind);
  return end == journal.entries().end() ? journal.start().next_sequence() : (*end)->sequence;
}

Crash CrashOf(const CrashState& state, faults::Sequence point, bool thorough) {
  return {point, state.lied, thorough,
          state.plan.deviations.empty() ? state.plan.damage : std::nullopt};
}

class Runner {
 public:
  Runner(const SimulatedTarget& target, const Run& run, faults::FiberPool& fibers,
         const Audience& audience, bool explains = true)
      : target_(target),
        explains_(explains),
        run_(run),
        fibers_(fibers),
        audience_(audience),
        trial_(target.Start(run, fibers, narrator_)) {}

  RunResult Perform() {
    std::optional<DiskState> disk(std::in_place, *run_.profile);
    for (; life_ < run_.lives.size() && disk && !result_.finding; ++life_) {
      if (life_ > 0) CountLifeAfter(*disk);
      result_.tally.most_lives = life_ + 1;
      disk = LiveAndCrash(run_.lives[life_], *disk);
    }
    trial_->Count(result_.tally);
    return std::move(result_);
  }

 private:
  struct Judgement {
    Verdict verdict = Verdict::kWhole;
    std::optional<Failure> failure;
    std::shared_ptr<const Journal> journal;
  };

  void Note(uint64_t value) { result_.digest = faults::Mix(result_.digest, value); }

  void CountLifeAfter(const DiskState& disk) {
    const bool killed = chain_.back().plan.kind != CrashPlan::Kind::kPowerLoss;
    ++result_.tally.probes[killed ? kLifeAfterKill : kLifeAfterPowerLoss];
    if (std::ranges::any_of(disk.pending(), &faults::Pending::stranded))
      ++result_.tally.probes[kLifeAfterFailedSync];
  }

  void CountFault(Fault fault, faults::Sequence point, bool in_recovery) {
    ++result_.tally.faults[std::string(NameOf(fault))];
    if (!audience_.on_situation) return;
    using Phase = Situation::Phase;
    Phase phase = life_ == 0 ? Phase::kFirstLife : Phase::kLaterLife;
    if (point <= FirstPromise(*life_journal_)) phase = Phase::kStartUp;
    if (in_recovery) phase = Phase::kRecovery;
    const std::vector<uint32_t> operations = trial_->OperationsAt(point);
    if (operations.empty()) audience_.on_situation({std::nullopt, fault, phase});
    for (const uint32_t operation : operations) audience_.on_situation({operation, fault, phase});
  }

  // Runs `main` on the machine. With a title, the audience is told of it as a chapter, up to the
  // entry before which it crashes.
  std::optional<Failure> Operate(Machine& machine, const std::string& title, faults::Sequence crash,
                                 const std::function<void()>& main) {
    machine.disk.OmitSyncs(run_.omitted_sync);
    if (title.empty() || !audience_.narrator) return machine.scheduler.Run(main);
    narrator_ = [&, first_step = steps_told_](StoryLine line) {
      const bool crashed = machine.disk.journal().next_sequence() > crash;
      if (crashed && line.kind != StoryLine::Kind::kFailure) return;
      steps_told_ = line.step += first_step;
      audience_.narrator(line);
    };
    narrator_({StoryLine::Kind::kChapter, title});
    machine.disk.Listen([&](const faults::EntryPtr& entry, const auto&) {
      if (!machine.scheduler.failed())
        narrator_(LineFor(*entry, machine.disk.cache(), machine.scheduler));
    });
    machine.scheduler.OnFailure([&](const Failure& failure) {
      narrator_({StoryLine::Kind::kFailure, fmt::format("{}: {}", failure.kind, failure.message),
                 machine.scheduler.steps(), machine.scheduler.NameOf(machine.scheduler.current()),
                 failure.source});
    });
    std::optional<Failure> failure = machine.scheduler.Run(main);
    narrator_ = nullptr;
    return failure;
  }

  void TellCrashesOfThisLife() const {
    for (size_t i = 0; audience_.narrator && i < chain_.size(); ++i) {
      if (chain_[i].life != life_) continue;
      for (StoryLine& line : DescribeCrash(chain_, i, *run_.profile)) {
        line.step = steps_told_;
        audience_.narrator(line);
      }
    }
  }

  // Returns the state from which the next life goes on.
  std::optional<DiskState> LiveAndCrash(const Life& life, const DiskState& start) {
    Machine machine(fibers_, start, life.schedule, life.injections);
    const std::optional<Failure> failure =
        Operate(machine, fmt::format("life {} of {}", life_ + 1, run_.lives.size()),
                life.crashes.empty() ? kNever : life.crashes[0].point,
                [&] { trial_->Live(machine, life); });
    Note(machine.scheduler.digest());
    Note(machine.disk.cache().Hash());
    const auto journal = life_journal_ = std::make_shared<const Journal>(machine.disk.journal());
    for (const auto& [fault, point] : machine.disk.strikes()) CountFault(fault, point, false);
    for (const faults::EntryPtr& entry : journal->entries()) {
      if (entry->kind == faults::Entry::Kind::kSync) ++result_.tally.sync_sites[entry->text];
    }
    if (failure) {
      Report(*failure, std::nullopt);
      if (audience_.on_failing_disk) audience_.on_failing_disk(machine.disk.cache());
      return std::nullopt;
    }
    std::optional<DiskState> next =
        life.crashes.empty() ? ExploreLife(life, journal) : CrashAsPlanned(life, journal);
    if (next && &life != &run_.lives.back()) TellCrashesOfThisLife();
    return next;
  }

  std::optional<DiskState> CrashAsPlanned(const Life& life,
                                          std::shared_ptr<const Journal> journal) {
    std::optional<DiskState> next;
    for (const auto& [point, plan] : life.crashes) {
      const bool in_recovery = &plan != &life.crashes[0].plan;
      if (point < journal->start().next_sequence() ||
          point > (in_recovery ? FirstPromise(*journal) : journal->next_sequence()))
        return std::nullopt;
      DiskState before = journal->start();
      journal->Advance(before, point);
      if (!Permits(before, plan)) return std::nullopt;
      const CrashState state(before, plan);
      chain_.push_back({journal, point, plan, life_});
      // The slow checks are for the crash that failed, and not for those on the way to it.
      const bool last = life_ + 1 == run_.lives.size() && &plan == &life.crashes.back().plan;
      journal = Try(state, CrashOf(state, life.crashes[0].point, last));
      if (!journal || state.lied) return std::nullopt;
      next = in_recovery ? std::nullopt : std::optional(state.disk);
    }
    return next;
  }

  std::optional<DiskState> ExploreLife(const Life& life,
                                       const std::shared_ptr<const Journal>& journal) {
    if (life.crash_points == 0) return std::nullopt;
    faults::Random random(life.seed);
    std::optional<std::pair<Link, DiskState>> next;
    uint64_t total_weight = 0;
    const bool goes_on_early = random.OneIn(kEarlyKillOdds);
    const faults::Sequence end_of_start_up = FirstPromise(*journal);
    const faults::ExploreOptions options{.faults = run_.faults,
                                         .points = life.crash_points,
                                         .states_per_point = life.states_per_point,
                                         .aim = life.aim};
    faults::Explore(*journal, options, random, [&](const CrashState& state, const DiskState& was) {
      chain_.push_back({journal, state.point(), state.plan, life_});
      // What persists out of order is debris that only later work can trip over.
      const bool debris = PersistsOutOfOrder(was, state.plan);
      const Crash crash = CrashOf(state, state.point(), random.OneIn(kThoroughOdds) || debris);
      const std::shared_ptr<const Journal> recovery = Try(state, crash);
      if (recovery && !state.lied && random.OneIn(kRecoveryCrashOdds))
        CrashRecovery(recovery, crash, random);
      if (result_.finding) return false;
      // Late states keep most of the life's work, and kills carry unsynced writes over. Now and
      // then it is a kill in the midst of start-up that the next life should meet.
      const uint64_t lateness = 1 + state.point() - journal->start().next_sequence();
      const bool untidy = debris || !state.disk.pending().empty();
      uint64_t weight = state.lied ? 0 : lateness * (untidy ? 6 : 1);
      if (goes_on_early && state.point() < end_of_start_up && !state.disk.pending().empty())
        weight *= kWeightOfEarlyKill;
      total_weight += weight;
      if (weight > 0 && random.Below(total_weight) < weight)
        next.emplace(chain_.back(), state.disk);
      chain_.pop_back();
      return true;
    });
    if (!next || result_.finding) return std::nullopt;
    chain_.push_back(next->first);
    return next->second;
  }

  void CrashRecovery(const std::shared_ptr<const Journal>& recovery, Crash crash,
                     faults::Random& random) {
    const faults::ExploreOptions options{run_.faults & faults::kHonestFaults, 2, 2,
                                         FirstPromise(*recovery)};
    faults::Explore(*recovery, options, random, [&](const CrashState& state, const DiskState&) {
      ++result_.tally.probes[kCrashDuringRecovery];
      chain_.push_back({recovery, state.point(), state.plan, life_});
      if (!Try(state, CrashOf(state, crash.point, false))) return false;
      chain_.pop_back();
      return true;
    });
  }

  Judgement Judge(const DiskState& disk, const Crash& crash, const std::string& title = "") {
    const auto machine = std::make_shared<Machine>(fibers_, disk);
    Judgement judgement{.journal = {machine, &machine->disk.journal()}};
    judgement.failure = Operate(*machine, title, kNever,
                                [&] { judgement.verdict = trial_->Judge(*machine, crash); });
    return judgement;
  }

  // Judges and counts the state at the chain's end. Returns its recovery, or null if it failed.
  std::shared_ptr<const Journal> Try(const CrashState& state, const Crash& crash) {
    const Judgement judgement = Judge(state.disk, crash, audience_.hears_all ? "a recovery" : "");
    Note(state.hash);
    Note(judgement.journal->next_sequence());
    Tally& tally = result_.tally;
    ++tally.crash_states;
    for (const Fault fault : faults::kFaults) {
      if (state.faults.Has(fault))
        CountFault(fault, crash.point, chain_.back().journal != life_journal_);
    }
    if (judgement.failure) {
      Report(*judgement.failure, crash);
      return nullptr;
    }
    if (state.lied) ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(judgement.verdict))];
    return judgement.journal;
  }

  // The failure that this plan leads to, if it is the wanted one.
  std::optional<Failure> AlikeFailure(const DiskState& before, const CrashPlan& plan, Crash crash,
                                      const Failure& wanted) {
    const CrashState state(before, plan);
    crash = CrashOf(state, crash.point, crash.thorough);
    std::optional<Failure> failure = Judge(state.disk, crash).failure;
    return failure && IdOf(*failure) == IdOf(wanted) ? failure : std::nullopt;
  }

  // Takes from the last crash each deviation that the failure does not need.
  void Simplify(const DiskState& before, const Crash& crash, Failure& failure) {
    ShrinkPlan(before, chain_.back().plan, Favour::kEarly, [&](const CrashPlan& simpler) {
      const std::optional<Failure> alike = AlikeFailure(before, simpler, crash, failure);
      if (alike) failure = *alike;
      return alike.has_value();
    });
  }

  // The crashes that a target makes by itself are in no chain, and follow from the profile and the
  // life's seed. So the run is performed anew under the profile, with a few seeds.
  bool RecursOn(const faults::Profile& profile, Run run, const Failure& failure) const {
    run.profile = faults::FindProfile(profile.name);
    for (int attempt = 0; attempt < kSeedsPerProfile; ++attempt, ++run.lives.back().seed) {
      const Audience nobody;
      const RunResult result = Runner(target_, run, fibers_, nobody, /*explains=*/false).Perform();
      if (result.finding && result.finding->id() == IdOf(failure)) return true;
    }
    return false;
  }

  void NameFilesystems(const Run& planned, const std::optional<Crash>& crash, Finding& finding) {
    FailsAlike fails_alike = LeavesSameState(chain_);
    if (crash) {
      fails_alike = [&](const DiskState& before, const CrashPlan& plan) {
        return AlikeFailure(before, plan, *crash, finding.failure).has_value();
      };
    }
    ListFilesystems(
        *run_.profile,
        [&](const faults::Profile& profile) {
          if (crash || !trial_->has_own_crashes())
            return IsPossibleOn(profile, chain_, run_.faults, fails_alike);
          return profile.name == run_.profile->name || RecursOn(profile, planned, finding.failure);
        },
        finding);
  }

  // `crash` is empty for a failure during a life.
  void Report(Failure failure, const std::optional<Crash>& crash) {
    if (!explains_) {
      result_.finding = {std::move(failure)};
      return;
    }
    const std::optional<DiskState> before =
        crash ? DiskBefore(chain_, chain_.size() - 1, *run_.profile) : std::nullopt;
    if (before && crash) Simplify(*before, *crash, failure);
    const Run planned = WithPlannedCrashes(run_, life_ + 1, chain_);
    Finding& finding =
        result_.finding.emplace(Finding{failure, run_.seed, planned.operation_count()});
    finding.run = FormatCase({planned}, target_.OperationNames());
    for (size_t i = 0; i < chain_.size(); ++i) {
      for (const StoryLine& line : DescribeCrash(chain_, i, *run_.profile))
        finding.story.push_back(FormatLine(line));
    }
    NameFilesystems(planned, crash, finding);
    Note(faults::Hash(failure.kind));
    if (!before || !crash) return;
    const CrashState state(*before, chain_.back().plan);
    if (audience_.on_failing_disk) audience_.on_failing_disk(state.disk.Cached());
    TellCrashesOfThisLife();
    if (audience_.narrator)
      Judge(state.disk, CrashOf(state, crash->point, crash->thorough), "the recovery that fails");
  }

  const SimulatedTarget& target_;
  const bool explains_;  // or else a finding has only its failure
  const Run& run_;
  faults::FiberPool& fibers_;
  const Audience& audience_;
  Narrator narrator_;  // empty outside a chapter
  uint64_t steps_told_ = 0;
  const std::unique_ptr<Trial> trial_;
  size_t life_ = 0;
  std::shared_ptr<const Journal> life_journal_;
  CrashChain chain_;  // leads to the state at hand
  RunResult result_;
};

}  // namespace

void KeepFreedMemory() {
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

std::vector<std::string> RunnerProbeNames() {
  return {kCrashDuringRecovery, kLifeAfterPowerLoss, kLifeAfterKill, kLifeAfterFailedSync};
}

RunResult Perform(const SimulatedTarget& target, const Run& run, faults::FiberPool& fibers,
                  const Audience& audience) {
  return Runner(target, run, fibers, audience).Perform();
}

}  // namespace unplug::fuzz
