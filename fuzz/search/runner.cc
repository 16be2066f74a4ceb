#include "fuzz/search/runner.h"

#include <fmt/format.h>
#include <malloc.h>

#include "faults/model/assertion.h"
#include "fuzz/search/crash_search.h"
#include "fuzz/search/injections.h"
#include "fuzz/search/runner_base.h"

namespace unplug::fuzz {
namespace {

using faults::Fault;
using faults::Sequence;

constexpr const char* kCrashDuringRecovery = "crash-during-recovery";
constexpr const char* kLifeAfterPowerLoss = "life-after-power-loss";
constexpr const char* kLifeAfterKill = "life-after-kill";
constexpr const char* kLifeAfterFailedSync = "life-after-failed-fsync";

constexpr uint64_t kSimulatedThoroughOdds = 16;
constexpr uint64_t kRealThoroughOdds = 32;
constexpr uint64_t kRecoveryCrashOdds = 16;
// Only after a kill does a recovery meet work that is not synced.
constexpr uint64_t kSimulatedRecoveryCrashOddsAfterKill = 2;
constexpr uint64_t kEarlyKillOdds = 3;
constexpr uint64_t kWeightOfEarlyKill = 1000;

// Returns the point at which start-up, or a recovery, is over.
Sequence FirstPromise(const faults::Journal& journal) {
  const faults::Entry* promise = journal.PromiseFrom(journal.start().next_sequence());
  return promise == nullptr ? journal.next_sequence() : promise->sequence;
}

// Returns the recording's journal, on a disk that drops the syncs that the life says.
faults::JournalPtr JournalOfLife(const Recording& recording, const Life& life) {
  if (std::ranges::all_of(life.injections, CanBeRecorded)) return recording.journal;
  return std::make_shared<faults::Journal>(WithDroppedSyncs(*recording.journal, life.injections));
}

// Returns a recovery's recording up to its end, with a judge that holds each state to the promises
// at the crash that it recovers from.
RecordingPtr RecoveryFrom(const Crash& crash, const Recording& recovery) {
  const auto recording = std::make_shared<Recording>(recovery);
  recording->journal =
      std::make_shared<faults::Journal>(recovery.journal->Before(FirstPromise(*recovery.journal)));
  // The origins refer to the machine that the whole journal keeps alive.
  recording->origin_of = [whole = recovery.journal, origin_of = recovery.origin_of](
                             Sequence entry) { return origin_of(entry); };
  recording->judge =
      AtOtherPoints(crash.recording->judge, [point = crash.point](Sequence) { return point; });
  return recording;
}

class Runner final : public RunnerBase {
 public:
  Runner(const Target& target, const Run& run, RunContext& context, const RunOptions& options)
      : RunnerBase(target, run, context, options) {
    trial_context_.crash_other_disk = [this](const RecordingPtr& other) {
      return CrashOtherDisk(other);
    };
    if (observer_.on_feature)
      trial_context_.note_feature = [this](uint64_t feature) {
        observer_.on_feature(feature, life_);
      };
  }

 private:
  // A crash state that has passed, from which work can go on.
  struct Survivor {
    Crash crash;
    LifeStart start;
  };
  // Sees each state that passes and has had no lie.
  using OnPassed = std::function<void(const Candidate&, CheckResult&)>;

  const Life& life() const { return run_.lives[life_]; }

  void Work() override {
    for (LifeStart start{faults::DiskState(*run_.profile)}; life_ < run_.lives.size(); ++life_) {
      std::optional<Survivor> next = PerformLife(start);
      if (!next || HasFinding() || life_ + 1 == run_.lives.size()) return;
      chain_.push_back(next->crash);
      if (info_.is_simulated) tracing_.TellCrashes(chain_, life_);
      start = std::move(next->start);
      start.life = life_ + 1;
      Counts& probes = result_.tally.probes;
      ++probes[next->crash.plan.kind == faults::CrashPlan::Kind::kPowerLoss ? kLifeAfterPowerLoss
                                                                            : kLifeAfterKill];
      if (std::ranges::any_of(start.disk.pending(), &faults::Pending::fsync_failed))
        ++probes[kLifeAfterFailedSync];
    }
  }

  // A simulated life meets all its errors as it goes. Real processes are recorded with none, and
  // then once more for each error.
  std::optional<Survivor> PerformLife(const LifeStart& start) {
    Life recorded = life();
    if (!info_.is_simulated) recorded.injections.clear();
    const RecordingPtr recording = Record(start, recorded);
    if (!recording) return std::nullopt;
    std::optional<Survivor> next =
        life().crashes.empty() ? SampleLife(recording) : CrashAsPlanned(recording, 0);
    for (const faults::Injection& injection : life().injections) {
      if (info_.is_simulated || HasFinding() || !CanBeRecorded(injection)) continue;
      recorded.injections = {injection};
      const RecordingPtr branch = Record(start, recorded);
      if (!branch || branch->hits.empty() || life().crash_points == 0) continue;
      CheckSample(branch,
                  {.faults = run_.faults,
                   .seed = faults::Mix(life().seed, injection.first),
                   .first_point = branch->hits[0].next_entry},
                  {.points = 3, .states_per_point = 1, .is_frugal = true}, {});
    }
    TellPassingRecording(*recording);
    return next;
  }

  // Returns null if there is nothing to search, or if the life has failed.
  RecordingPtr Record(const LifeStart& start, const Life& recorded) {
    result_.tally.most_lives = life_ + 1;
    occasions_ = 0;
    RecordingPtr recording = [&] {
      const Tracing::Chapter chapter(
          tracing_,
          info_.is_simulated ? fmt::format("life {} of {}", life_ + 1, run_.lives.size()) : "",
          recorded.crashes.empty() ? faults::kNever : recorded.crashes[0].point);
      return trial_->Record(start, recorded);
    }();
    if (!recording || HasFinding()) return nullptr;
    life_recording_ = recording;
    CountHits(*recording);
    for (const faults::InjectionHit& hit : recording->hits)
      NoteSituation(FaultOf(hit.call, hit.error), hit.next_entry, false);
    if (info_.is_simulated) {
      result_.digest =
          faults::Mix(faults::Mix(result_.digest, recording->digest), recording->end->Hash());
      for (const faults::EntryPtr& entry : recording->journal->entries()) {
        if (entry->kind == faults::Entry::Kind::kSync) ++result_.tally.sync_sites[entry->text];
      }
    }
    if (!recording->failure) return recording;
    if (!CountIfKnown(*recording->failure)) Report({info_, run_, life_, chain_, recording});
    return nullptr;
  }

  bool CountIfKnown(const faults::Failure& failure) {
    if (!options_.known.contains(IdOf(failure))) return false;
    result_.recurrences[IdOf(failure)] = 1;
    return true;
  }

  void NoteSituation(Fault fault, Sequence point, bool in_recovery) const {
    if (!observer_.on_situation) return;
    using Phase = Situation::Phase;
    Phase phase = life_ == 0 ? Phase::kFirstLife : Phase::kLaterLife;
    if (point <= FirstPromise(*life_recording_->journal)) phase = Phase::kStartUp;
    if (in_recovery) phase = Phase::kRecovery;
    const std::vector<uint32_t> operations = trial_->OperationsAt(point);
    if (operations.empty()) observer_.on_situation({std::nullopt, fault, phase});
    for (const uint32_t operation : operations) observer_.on_situation({operation, fault, phase});
  }

  // Checks a sample of a life's states, and returns one of them by lot.
  std::optional<Survivor> SampleLife(const RecordingPtr& recording) {
    if (life().crash_points == 0) return std::nullopt;
    random_ = faults::Random(life().seed);
    const bool goes_on_early = random_.OneIn(kEarlyKillOdds);
    const Sequence first = recording->journal->start().next_sequence();
    const Sequence end_of_start_up = FirstPromise(*recording->journal);
    std::optional<Survivor> next;
    uint64_t total_weight = 0;
    const auto on_passed = [&](const Candidate& candidate, CheckResult& checked) {
      const bool has_pending = !candidate.state.disk.pending().empty();
      if (checked.recovery &&
          random_.OneIn(has_pending && info_.is_simulated ? kSimulatedRecoveryCrashOddsAfterKill
                                                          : kRecoveryCrashOdds)) {
        InRecovery(candidate, checked, [&](const RecordingPtr& recovery) {
          CheckSample(recovery, {run_.faults & faults::kHonestFaults, random_.Next()}, {2, 2}, {});
        });
      }
      // Late states keep most of the life's work, and kills carry unsynced writes over. Now and
      // then it is a kill in the midst of start-up that the next life should meet.
      const Sequence point = candidate.crash.point;
      uint64_t weight = (1 + point - first) * (candidate.has_debris || has_pending ? 6 : 1);
      if (goes_on_early && point < end_of_start_up && has_pending) weight *= kWeightOfEarlyKill;
      total_weight += weight;
      if (random_.Below(total_weight) < weight) next = SurvivorOf(candidate, checked);
    };
    CheckSample(recording, {run_.faults, random_.Next()},
                {life().crash_points, life().states_per_point, life().aim,
                 recording->suspect_points, !info_.is_simulated},
                on_passed);
    return next;
  }

  // The life's planned crash number `depth` ends this recording: the life's own, or a recovery's.
  std::optional<Survivor> CrashAsPlanned(const RecordingPtr& recording, size_t depth) {
    const bool is_last = depth + 1 == life().crashes.size();
    std::optional<Survivor> next;
    const auto on_passed = [&](const Candidate& candidate, CheckResult& checked) {
      if (is_last) next = SurvivorOf(candidate, checked);
      if (!is_last && checked.recovery)
        InRecovery(candidate, checked,
                   [&](const RecordingPtr& recovery) { CrashAsPlanned(recovery, depth + 1); });
    };
    Search(recording, {run_.faults}, on_passed, [&](CrashSearch& search, SearchPass pass) {
      // The slow checks are for the crash that failed, and not for those on the way to it.
      pass.is_thorough = [&](const Candidate&) {
        return is_last && life_ + 1 == run_.lives.size();
      };
      search.CheckPlanned(life().crashes[depth], pass);
    });
    return next;
  }

  std::optional<LifeStart> CrashOtherDisk(const RecordingPtr& recording) {
    const uint32_t occasion = ++occasions_;
    std::optional<Survivor> next;
    const auto on_passed = [&](const Candidate& candidate, CheckResult& checked) {
      next = SurvivorOf(candidate, checked);
    };
    const faults::ExploreOptions explore{run_.faults & faults::kHonestFaults,
                                         faults::Mix(life().seed, occasion)};
    const Tracing::Chapter silence(tracing_, "");
    Search(recording, explore, on_passed, [&](CrashSearch& search, const SearchPass& pass) {
      if (!life().other_disk_crashes) return search.CheckSample({2, 2}, pass);
      const auto planned =
          std::ranges::find(*life().other_disk_crashes, occasion, &PlannedCrash::occasion);
      if (planned != life().other_disk_crashes->end()) search.CheckPlanned(*planned, pass);
    });
    if (HasFinding()) throw faults::Cancelled();
    if (!next) return std::nullopt;
    tracing_.TellOtherDisk(chain_.emplace_back(next->crash));
    return std::move(next->start);
  }

  Crash Placed(Crash crash) const {
    crash.life = life_;
    crash.occasion = crash.recording->disk_name.empty() ? 0 : occasions_;
    return crash;
  }

  Survivor SurvivorOf(const Candidate& candidate, CheckResult& checked) const {
    return {Placed(candidate.crash), {candidate.state.disk, std::move(checked.memory)}};
  }

  // Gives `work` the recovery from a state that has passed, while its crash ends the chain.
  void InRecovery(const Candidate& candidate, const CheckResult& checked,
                  const std::function<void(const RecordingPtr&)>& work) {
    chain_.push_back(Placed(candidate.crash));
    work(RecoveryFrom(candidate.crash, *checked.recovery));
    chain_.pop_back();
  }

  void CheckSample(const RecordingPtr& recording, const faults::ExploreOptions& explore,
                   const faults::Sample& sample, const OnPassed& on_passed) {
    Search(recording, explore, on_passed, [&](CrashSearch& search, SearchPass pass) {
      pass.is_thorough = [&](const Candidate& candidate) {
        if (recording != life_recording_) return false;
        return info_.is_simulated ? random_.OneIn(kSimulatedThoroughOdds) || candidate.has_debris
                                  : random_.OneIn(kRealThoroughOdds);
      };
      search.CheckSample(sample, pass);
    });
  }

  // Lets `work` choose states of the recording, and reports the first that fails.
  void Search(const RecordingPtr& recording, faults::ExploreOptions explore,
              const OnPassed& on_passed,
              const std::function<void(CrashSearch&, const SearchPass&)>& work) {
    for (const Fault fault : faults::kFaults) {
      if (recording->ruled_out.Has(fault)) explore.faults.Remove(fault);
    }
    const bool of_life = recording == life_recording_;
    const bool of_recovery = !of_life && recording->disk_name.empty();
    CrashSearch search(recording, of_life ? JournalOfLife(*recording, life()) : recording->journal,
                       {.explore = explore, .hasty = info_.is_simulated});
    SearchPass pass{result_, monitor_};
    pass.on_checked = [&](const Candidate& candidate, CheckResult& checked) {
      // The start of a later life is a recovery too.
      if (of_recovery ||
          (of_life && life_ > 0 && candidate.crash.point <= FirstPromise(*recording->journal)))
        ++result_.tally.probes[kCrashDuringRecovery];
      for (const Fault fault : faults::kFaults) {
        if (candidate.faults.Has(fault) && (of_life || of_recovery))
          NoteSituation(fault, of_life ? candidate.crash.point : chain_.back().point, of_recovery);
      }
      if (on_passed && !checked.failure && !candidate.state.lied) on_passed(candidate, checked);
      if (checked.failure && CountIfKnown(*checked.failure)) checked.failure.reset();
      return !HasFinding();
    };
    work(search, pass);
    for (Defect& defect : search.TakeDefects()) {
      defect.crash = Placed(defect.crash);
      Report(chain_, search.checker(), defect);
    }
  }

  size_t life_ = 0;
  RecordingPtr life_recording_;
  faults::Random random_{0};  // of the life's sample
  uint32_t occasions_ = 0;    // on which the other disk could crash in this life
  CrashChain chain_;          // leads to the recording at hand
};

}  // namespace

void KeepFreedMemory() {
  // Or each block of a file would first have all the small free chunks merged.
  mallopt(M_MXFAST, 0);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

std::vector<std::string> RunnerProbeNames(const TargetInfo& target) {
  if (target.is_ranked) return {};
  std::vector<std::string> names = {kCrashDuringRecovery, kLifeAfterPowerLoss, kLifeAfterKill};
  // No life of real processes goes on from a recording with an error.
  if (target.is_simulated) names.emplace_back(kLifeAfterFailedSync);
  return names;
}

RunResult PerformOnce(const Target& target, const Run& run, RunContext& context,
                      const RunOptions& options) {
  return Runner(target, run, context, options).Perform();
}

}  // namespace unplug::fuzz
