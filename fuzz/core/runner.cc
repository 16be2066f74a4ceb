#include "fuzz/core/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/explorer.h"
#include "fuzz/core/case_file.h"

namespace unplug::fuzz {
namespace {

using faults::CrashPlan;
using faults::CrashState;
using faults::DiskState;
using faults::Failure;
using faults::Fault;
using faults::Journal;
using faults::Machine;

constexpr const char* kCrashDuringRecovery = "crash-during-recovery";
constexpr const char* kLifeAfterPowerLoss = "life-after-power-loss";
constexpr const char* kLifeAfterKill = "life-after-kill";
constexpr const char* kLifeAfterFailedSync = "life-after-failed-fsync";

constexpr uint64_t kThoroughOdds = 16;
// A torn write leaves debris that only later work can trip over.
constexpr uint64_t kThoroughOddsWhenTorn = 2;
constexpr uint64_t kRecoveryCrashOdds = 16;
constexpr size_t kMaxSimplifications = 200;

faults::Sequence EndOfRecovery(const Journal& recovery) {
  const auto end =
      std::ranges::find(recovery.entries(), faults::Entry::Kind::kPromise, &faults::Entry::kind);
  return end == recovery.entries().end() ? recovery.start().next_sequence() : (*end)->sequence;
}

// One crash on the way to a state.
struct Link {
  DiskState Before(const faults::Profile& profile, const DiskState* after_last) const {
    // After a power loss nothing is pending, so the profile can change freely.
    DiskState state = after_last != nullptr ? *after_last
                                            : DiskState(profile, journal->start().durable(),
                                                        journal->start().next_sequence());
    journal->Advance(state, point);
    return state;
  }

  std::shared_ptr<const Journal> journal;
  faults::Sequence point = 0;
  CrashPlan plan;
  size_t life = 0;
};

class Runner {
 public:
  Runner(const Target& target, const Run& run, faults::FiberPool& fibers, const Audience& audience)
      : target_(target),
        run_(run),
        fibers_(fibers),
        audience_(audience),
        narrator_(audience.narrator),
        trial_narrator_(narrator_),
        trial_(target.Start(run, fibers, trial_narrator_)) {}

  RunResult Perform() {
    std::optional<DiskState> disk(std::in_place, *run_.profile);
    for (; life_ < run_.lives.size() && disk && !result_.finding; ++life_) {
      if (narrator_) narrator_(fmt::format("life {} of {}", life_ + 1, run_.lives.size()));
      if (life_ > 0) CountLifeAfter(*disk);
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

  void Prepare(Machine& machine) const {
    machine.disk.OmitSyncs(run_.omitted_sync);
    if (!trial_narrator_) return;
    machine.disk.Listen([this, &machine](const faults::EntryPtr& entry, const auto&) {
      const faults::Scheduler& scheduler = machine.scheduler;
      narrator_(fmt::format("{:>8}  {:<12}   #{} {}", scheduler.steps(),
                            scheduler.NameOf(scheduler.current()), entry->sequence,
                            Describe(*entry, machine.disk.cache())));
    });
  }

  // Returns the state from which the next life goes on.
  std::optional<DiskState> LiveAndCrash(const Life& life, const DiskState& start) {
    Machine machine(fibers_, start, life.schedule, life.injections);
    Prepare(machine);
    const std::optional<Failure> failure =
        machine.scheduler.Run([&] { trial_->Live(machine, life); });
    Note(machine.scheduler.digest());
    Note(machine.disk.cache().Hash());
    for (const Fault fault : {Fault::kIoError, Fault::kFsyncError}) {
      result_.tally.faults[std::string(NameOf(fault))] += machine.disk.injected(fault);
    }
    for (const faults::EntryPtr& entry : machine.disk.journal().entries()) {
      if (entry->kind == faults::Entry::Kind::kSync) ++result_.tally.sync_sites[entry->text];
    }
    if (failure) {
      Report(*failure, std::nullopt);
      if (audience_.on_failing_disk) audience_.on_failing_disk(machine.disk.cache());
      return std::nullopt;
    }
    trial_narrator_ = nullptr;
    const auto journal = std::make_shared<const Journal>(machine.disk.journal());
    std::optional<DiskState> next =
        life.crashes.empty() ? ExploreLife(life, journal) : CrashAsPlanned(life, journal);
    trial_narrator_ = narrator_;
    if (narrator_ && next && !result_.finding && &life != &run_.lives.back()) {
      narrator_("of this life's crash states, the run goes on from this one:");
      for (const std::string& line : DescribeLink(chain_.size() - 1)) narrator_("  " + line);
    }
    return next;
  }

  std::optional<DiskState> CrashAsPlanned(const Life& life,
                                          std::shared_ptr<const Journal> journal) {
    std::optional<DiskState> next;
    for (const auto& [point, plan] : life.crashes) {
      const bool in_recovery = &plan != &life.crashes[0].plan;
      if (point < journal->start().next_sequence() ||
          point > (in_recovery ? EndOfRecovery(*journal) : journal->next_sequence()))
        return std::nullopt;
      DiskState before = journal->start();
      journal->Advance(before, point);
      if (!Permits(before, plan)) return std::nullopt;
      const CrashState state(before, plan);
      chain_.push_back({journal, point, plan, life_});
      journal = Try(state, {life.crashes[0].point, state.lied, life_ + 1 == run_.lives.size()});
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
    const faults::ExploreOptions options{run_.faults, life.crash_points, life.states_per_point};
    faults::Explore(*journal, options, random, [&](const CrashState& state, const DiskState&) {
      chain_.push_back({journal, state.point(), state.plan, life_});
      const Crash crash{
          state.point(), state.lied,
          random.OneIn(state.faults.Has(Fault::kTear) ? kThoroughOddsWhenTorn : kThoroughOdds)};
      const std::shared_ptr<const Journal> recovery = Try(state, crash);
      if (recovery && !state.lied && random.OneIn(kRecoveryCrashOdds))
        CrashRecovery(recovery, crash, random);
      if (result_.finding) return false;
      // Late states keep most of the life's work, and kills carry unsynced writes over.
      const uint64_t lateness = 1 + state.point() - journal->start().next_sequence();
      const uint64_t weight = state.lied ? 0 : lateness * (state.disk.pending().empty() ? 1 : 6);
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
                                         EndOfRecovery(*recovery)};
    faults::Explore(*recovery, options, random, [&](const CrashState& state, const DiskState&) {
      ++result_.tally.probes[kCrashDuringRecovery];
      chain_.push_back({recovery, state.point(), state.plan, life_});
      if (!Try(state, {crash.point, state.lied, false})) return false;
      chain_.pop_back();
      return true;
    });
  }

  Judgement Judge(const DiskState& disk, const Crash& crash) {
    Machine machine(fibers_, disk);
    Prepare(machine);
    Judgement judgement;
    judgement.failure =
        machine.scheduler.Run([&] { judgement.verdict = trial_->Judge(machine, crash); });
    judgement.journal = std::make_shared<const Journal>(machine.disk.journal());
    return judgement;
  }

  // Judges and counts the state at the end of the chain. Returns its recovery, or null if it
  // failed.
  std::shared_ptr<const Journal> Try(const CrashState& state, const Crash& crash) {
    const Judgement judgement = Judge(state.disk, crash);
    Note(state.hash);
    Note(judgement.journal->next_sequence());
    Tally& tally = result_.tally;
    ++tally.crash_states;
    for (const Fault fault : faults::kFaults) {
      if (state.faults.Has(fault)) ++tally.faults[std::string(NameOf(fault))];
    }
    if (judgement.failure) {
      Report(*judgement.failure, crash);
      return nullptr;
    }
    if (state.lied) ++tally.lying_disk[kVerdictNames.at(static_cast<size_t>(judgement.verdict))];
    return judgement.journal;
  }

  // The disk just before the chain's crash number `index`, or nothing if this profile does not
  // permit the crashes that lead there.
  std::optional<DiskState> Before(size_t index, const faults::Profile& profile) const {
    std::optional<DiskState> carried;
    for (size_t i = 0;; ++i) {
      DiskState before = chain_[i].Before(profile, carried ? &*carried : nullptr);
      if (i == index) return before;
      if (!Permits(before, chain_[i].plan)) return std::nullopt;
      carried = faults::Crash(before, chain_[i].plan);
    }
  }

  std::vector<std::string> DescribeLink(size_t index) const {
    const std::optional<DiskState> before = Before(index, *run_.profile);
    return before ? Describe(*before, chain_[index].plan) : std::vector<std::string>();
  }

  // The failure that this plan leads to, if it is of the wanted kind.
  std::optional<Failure> FailsAlike(const DiskState& before, const CrashPlan& plan, Crash crash,
                                    const Failure& wanted) {
    const CrashState state(before, plan);
    crash.lied = state.lied;
    std::optional<Failure> failure = Judge(state.disk, crash).failure;
    return failure && failure->kind == wanted.kind ? failure : std::nullopt;
  }

  // Takes from the last crash each deviation that the failure does not need.
  void Simplify(const DiskState& before, const Crash& crash, Failure& failure) {
    CrashPlan& plan = chain_.back().plan;
    for (size_t index = std::min(plan.deviations.size(), kMaxSimplifications); index-- > 0;) {
      CrashPlan simpler = plan;
      simpler.deviations.erase(simpler.deviations.begin() + static_cast<ptrdiff_t>(index));
      if (!Permits(before, simpler)) continue;
      if (std::optional<Failure> alike = FailsAlike(before, simpler, crash, failure)) {
        plan = std::move(simpler);
        failure = std::move(*alike);
      }
    }
  }

  bool IsPossibleOn(const faults::Profile& profile, const std::optional<Crash>& crash,
                    const Failure& failure) {
    if (chain_.empty() || &profile == run_.profile) return true;
    const std::optional<DiskState> before = Before(chain_.size() - 1, profile);
    CrashPlan plan = chain_.back().plan;
    if (!before || !PermitsEach(*before, plan)) return false;
    if (!crash) return Permits(*before, plan);
    AddForcedLosses(*before, plan);
    return FailsAlike(*before, plan, *crash, failure).has_value();
  }

  // The run up to this life, with the chain's crashes in place of the search.
  Run PlannedRun() const {
    Run run = run_;
    run.lives.resize(life_ + 1);
    for (Life& life : run.lives) {
      life.crashes.clear();
      life.crash_points = life.states_per_point = 0;
    }
    for (const Link& link : chain_) run.lives[link.life].crashes.push_back({link.point, link.plan});
    return run;
  }

  // `crash` is empty for a failure during a life.
  void Report(Failure failure, const std::optional<Crash>& crash) {
    const std::optional<DiskState> before =
        crash ? Before(chain_.size() - 1, *run_.profile) : std::nullopt;
    if (before && crash) Simplify(*before, *crash, failure);
    const Run planned = PlannedRun();
    Finding& finding =
        result_.finding.emplace(Finding{failure, run_.seed, planned.operation_count()});
    finding.run = FormatCase({planned}, target_.OperationNames());
    for (const faults::Profile& profile : faults::kProfiles) {
      if (IsPossibleOn(profile, crash, failure)) finding.filesystems.emplace_back(profile.name);
    }
    for (size_t i = 0; i < chain_.size(); ++i) {
      for (const std::string& line : DescribeLink(i))
        finding.story.push_back((line.starts_with('#') ? "  " : "") + line);
    }
    Note(faults::Hash(failure.kind));
    if (!before || !crash) return;
    if (audience_.on_failing_disk)
      audience_.on_failing_disk(faults::Crash(*before, chain_.back().plan).Cached());
    if (!narrator_) return;
    narrator_("this crash state fails:");
    for (const std::string& line : DescribeLink(chain_.size() - 1)) narrator_("  " + line);
    trial_narrator_ = narrator_;
    FailsAlike(*before, chain_.back().plan, *crash, failure);
  }

  const Target& target_;
  const Run& run_;
  faults::FiberPool& fibers_;
  const Audience& audience_;
  const Narrator& narrator_;
  Narrator trial_narrator_;  // empty while crash states are explored
  const std::unique_ptr<Trial> trial_;
  std::vector<Link> chain_;  // the crashes that led to the state at hand
  size_t life_ = 0;
  RunResult result_;
};

}  // namespace

std::vector<std::string> RunnerProbeNames() {
  return {kCrashDuringRecovery, kLifeAfterPowerLoss, kLifeAfterKill, kLifeAfterFailedSync};
}

RunResult Perform(const Target& target, const Run& run, faults::FiberPool& fibers,
                  const Audience& audience) {
  return Runner(target, run, fibers, audience).Perform();
}

}  // namespace unplug::fuzz
